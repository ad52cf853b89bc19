package httpx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"time"
)

func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func fetch(t *testing.T, c *Client, req Request) ([]byte, error) {
	body, _, err := c.Download(t.Context(), req)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// cut drops the connection after some bytes of the body.
type cut struct {
	http.ResponseWriter
	left int
}

func (c *cut) Write(p []byte) (int, error) {
	if len(p) <= c.left {
		c.left -= len(p)
		return c.ResponseWriter.Write(p)
	}
	_, _ = c.ResponseWriter.Write(p[:c.left])
	c.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func withRanges(data []byte, etag string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Etag", etag)
		http.ServeContent(w, r, "a.zip", time.Time{}, bytes.NewReader(data))
	}
}

func whole(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
}

func TestBrokenDownload(t *testing.T) {
	data, other := noise(100_000, 1), noise(100_000, 2)
	ifRanged := func(ranged http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") != "" {
				ranged(w, r)
			} else {
				whole(data)(w, r)
			}
		}
	}
	resumed, restarted := []string{"", "bytes=40000-"}, []string{"", "bytes=40000-", ""}
	for name, tc := range map[string]struct {
		first, then http.HandlerFunc
		ranges      []string
		changed     bool
	}{
		"ranges":          {withRanges(data, `"a"`), withRanges(data, `"a"`), resumed, false},
		"ranges, no ETag": {withRanges(data, ""), withRanges(data, ""), resumed, false},
		"ranges ignored":  {whole(data), whole(data), resumed, false},
		"ranges refused": {
			whole(data),
			ifRanged(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }),
			restarted,
			false,
		},
		"new ETag, same file": {withRanges(data, `"a"`), withRanges(data, `"b"`), resumed, false},
		"wrong range": {whole(data), ifRanged(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Range", "bytes=1-")
			withRanges(data, "")(w, r)
		}), restarted, false},
		"replaced":            {withRanges(data, `"a"`), withRanges(other, `"b"`), resumed, true},
		"replaced, no ranges": {whole(data), whole(other), resumed, true},
		"grown":               {withRanges(data, ""), withRanges(slices.Concat(data, other), ""), restarted, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
				if n == 0 {
					tc.first(&cut{w, 40_000}, r)
				} else {
					tc.then(w, r)
				}
			})
			got, err := fetch(t, instant(Options{DownloadRetries: 1}), Request{URL: parse(t, s.URL)})
			if tc.changed {
				wantError(t, err, "changed on the server")
			} else if err != nil || !bytes.Equal(got, data) {
				t.Errorf("%d bytes, %v", len(got), err)
			}
			if got := s.headers("Range"); !slices.Equal(got, tc.ranges) {
				t.Errorf("asked for %q, want %q", got, tc.ranges)
			}
		})
	}
}

func TestOnlyHeadwayRenewsRetries(t *testing.T) {
	data := noise(4*headway, 1)
	for step, succeeds := range map[int]bool{headway: true, 1000: false} {
		s := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) { withRanges(data, "")(&cut{w, step}, r) })
		got, err := fetch(t, instant(Options{DownloadRetries: 1}), Request{URL: parse(t, s.URL)})
		if !succeeds {
			wantError(t, err, "broke off after 2000 bytes", "tried 2 times")
		} else if err != nil || !bytes.Equal(got, data) {
			t.Errorf("%d bytes, %v", len(got), err)
		}
	}
}

func TestStalledDownload(t *testing.T) {
	data := noise(10_000, 1)
	s := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		switch n {
		case 0: // before the header
			<-r.Context().Done()
		case 1:
			w.Header().Set("Content-Length", strconv.Itoa(len(data)))
			_, _ = w.Write(data[:100])
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			withRanges(data, "")(w, r)
		}
	})
	got, err := fetch(
		t,
		instant(Options{Timeout: 50 * time.Millisecond, DownloadRetries: 20}),
		Request{URL: parse(t, s.URL)},
	)
	if err != nil || !bytes.Equal(got, data) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestSlowReaderIsNoStall(t *testing.T) {
	_, watchdog := NewWatchdog(t.Context(), time.Hour)
	b := &watchedBody{watchdog: watchdog, patience: time.Hour, source: io.NopCloser(bytes.NewReader([]byte("ab")))}
	defer b.close()
	_, err := b.Read(make([]byte, 1))
	clockWasRunning := watchdog.timer.Stop()
	if err != nil || clockWasRunning {
		t.Errorf("the clock runs between reads (%v)", err)
	}
}

func TestCloseEndsARead(t *testing.T) {
	s := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	body, size, err := New(Options{}).Download(t.Context(), Request{URL: parse(t, s.URL)})
	if err != nil || size != -1 {
		t.Fatal(size, err)
	}
	time.AfterFunc(10*time.Millisecond, func() { _ = body.Close() })
	if _, err := io.ReadAll(body); !errors.Is(err, context.Canceled) || s.count() != 1 {
		t.Errorf("%d requests, %v", s.count(), err)
	}
}

func TestArchiveIsNotGunzipped(t *testing.T) {
	archive := gzipped([]byte("a tar file"))
	s := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		whole(archive)(w, r)
	})
	if got, err := fetch(t, New(Options{}), Request{URL: parse(t, s.URL)}); err != nil || !bytes.Equal(got, archive) {
		t.Errorf("%q, %v", got, err)
	}
}

// BenchmarkDownload counts the server's work too.
func BenchmarkDownload(b *testing.B) {
	const size = 200 << 20
	chunk := noise(1<<20, 1)
	s := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(size))
		for range size / len(chunk) {
			_, _ = w.Write(chunk)
		}
	}))
	defer s.Close()
	c := New(Options{Client: s.Client()})
	u, _ := url.Parse(s.URL)
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		body, _, err := c.Download(b.Context(), Request{URL: u})
		if err != nil {
			b.Fatal(err)
		}
		if n, err := io.Copy(io.Discard, body); n != size || err != nil {
			b.Fatal(n, err)
		}
		_ = body.Close()
	}
}
