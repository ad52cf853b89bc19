package httpx

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestASlowDownloadComesInPieces(t *testing.T) {
	t.Parallel()
	const size = leastToSplit + 3*pieceSize + 12345
	data := noise(size, 1)
	sound := withRanges(data, `"one"`)
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for name, c := range map[string]struct {
		// odd answers the requests for pieces, after so many sound answers.
		odd   http.HandlerFunc
		after int32
		// streams is how many requests are for all of the file, or all the rest.
		streams int32
	}{
		"all are served":       {sound, 0, 1},
		"ranges are ignored":   {whole(data), 0, 1},
		"ranges are forbidden": {status(http.StatusForbidden), 0, 1},
		"the file is another":  {withRanges(noise(size, 2), `"two"`), 0, 1},
		"it is another, and If-Range is ignored": {func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("If-Range")
			withRanges(noise(size, 2), `"two"`)(w, r)
		}, 0, 1},
		"ranges get no answer": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 0, 1},
		"a later one fails":    {status(http.StatusBadGateway), piecesAtOnce, 2},
		"a later one breaks":   {func(w http.ResponseWriter, r *http.Request) { sound(&cut{w, 100}, r) }, piecesAtOnce, 2},
		"a later one is misplaced": {func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Range", "bytes=0-2097151")
			sound(w, r)
		}, piecesAtOnce, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var pieces, streams, redirects atomic.Int32
			files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "" {
					t.Error("the token followed the redirect")
				}
				span := r.Header.Get("Range")
				switch {
				case span == "" || strings.HasSuffix(span, "-"):
					streams.Add(1)
					sound(w, r)
				case pieces.Add(1) > c.after:
					c.odd(w, r)
				default:
					sound(w, r)
				}
			}))
			defer files.Close()
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				redirects.Add(1)
				http.Redirect(w, r, files.URL, http.StatusFound)
			}))
			defer front.Close()

			// Giving up on pieces must not need a retry.
			client := instant(Options{DownloadRetries: -1, Timeout: 6 * time.Second})
			client.worthSplitting = func(float64) bool { return true }
			origin := parse(t, front.URL)
			got, err := fetch(t, client, Request{URL: origin, Token: "secret", TokenOrigin: origin})
			if err != nil || !bytes.Equal(got, data) {
				t.Fatalf("got %d bytes and %v", len(got), err)
			}
			if streams.Load() != c.streams || redirects.Load() != streams.Load() || pieces.Load() == 0 {
				t.Errorf("%d streams, %d redirects and %d pieces", streams.Load(), redirects.Load(), pieces.Load())
			}
			if !client.splitting.TryLock() {
				t.Error("no other download could be split")
			}
		})
	}
}

func TestWhichDownloadsAreSplit(t *testing.T) {
	for rate, want := range map[float64]bool{100e3: false, 25e6: true, 100e6: false} {
		if looksCapped(rate) != want {
			t.Errorf("at %g bytes a second, want %t", rate, want)
		}
	}
	for name, resp := range map[string]*http.Response{
		"small":     {ContentLength: splitAfter, Header: http.Header{"Accept-Ranges": {"bytes"}}},
		"no ranges": {ContentLength: 1 << 30},
		"encoded":   {ContentLength: 1 << 30, Header: http.Header{"Accept-Ranges": {"bytes"}, "Content-Encoding": {"gzip"}}},
	} {
		if newPieceSource(nil, Request{}, resp) != nil {
			t.Errorf("%s: it may be split", name)
		}
	}
}
