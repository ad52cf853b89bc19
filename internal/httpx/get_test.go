package httpx

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A server records its requests, and tells the handler how many came before.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []http.Header
}

type handler func(n int, w http.ResponseWriter, r *http.Request)

func serve(t *testing.T, h handler) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		n := len(s.seen)
		s.seen = append(s.seen, r.Header.Clone())
		s.mu.Unlock()
		h(n, w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// headers returns one header of every request so far.
func (s *server) headers(name string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.seen {
		values = append(values, h.Get(name))
	}
	return values
}

func (s *server) count() int { return len(s.headers("")) }

func parse(t *testing.T, raw string) *url.URL {
	t.Helper()
	u, err := url.Parse(raw)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// instant returns a client that does not wait between tries.
func instant(opts Options) *Client {
	c := New(opts)
	c.sleep = func(context.Context, time.Duration) error { return nil }
	return c
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestStatuses(t *testing.T) {
	for _, tc := range []struct {
		status, retries, tries int
		is                     error
	}{
		{429, 0, 13, nil}, {500, 0, 4, nil}, {503, 1, 2, nil}, {502, -1, 1, nil}, {501, 0, 1, nil}, {400, 0, 1, nil},
		{404, 0, 1, provider.ErrNotFound}, {401, 0, 1, provider.ErrUnauthorized}, {403, 0, 1, provider.ErrUnauthorized},
	} {
		s := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(tc.status) })
		_, err := instant(Options{Retries: tc.retries}).Get(t.Context(), Request{URL: parse(t, s.URL)})
		status, ok := errors.AsType[*StatusError](err)
		public, isPublic := errors.AsType[*provider.StatusError](err)
		hasStatus := ok && isPublic && status.Status == tc.status && public.Status == tc.status
		if !hasStatus || s.count() != tc.tries || !errors.Is(public.Unwrap(), tc.is) {
			t.Errorf("%+v: %d tries, %v", tc, s.count(), err)
		}
	}
}

func TestWaitsAsRetryAfterSays(t *testing.T) {
	s := serve(t, func(n int, w http.ResponseWriter, _ *http.Request) {
		if n == 0 {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	var waits []time.Duration
	var logged strings.Builder
	c := New(Options{Logger: slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	c.sleep = func(_ context.Context, d time.Duration) error { waits = append(waits, d); return nil }
	_, err := c.Get(t.Context(), Request{URL: parse(t, s.URL)})
	if err != nil || len(waits) == 0 || waits[0] != 7*time.Second {
		t.Errorf("waited %v, error %v", waits, err)
	}
	if !strings.Contains(logged.String(), "wait=7s") {
		t.Errorf("no warning of the wait in %q", logged.String())
	}
}

func TestWaits(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"2": 2 * time.Second, "86400": time.Minute, "99999999999999999999999": time.Minute, "-1": 0, "soon": 0, "": 0,
		"Wed, 02 Jan 2030 03:04:15 GMT": 10 * time.Second,
		"Wed, 02 Jan 2030 01:00:00 GMT": 0,
		"Thu, 02 Jan 2031 01:00:00 GMT": time.Minute,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("retryAfter(%q) = %s, want %s", header, got, want)
		}
	}
	for failures, least := range map[int]time.Duration{1: firstWait, 3: 9 * firstWait, 1000: maxWait} {
		if got := backoff(failures); got < least || got > min(least*5/4, maxWait) {
			t.Errorf("backoff(%d) = %s", failures, got)
		}
	}
}

func TestTimeoutCoversTheBody(t *testing.T) {
	s := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	_, err := instant(
		Options{Timeout: 20 * time.Millisecond, Retries: 1},
	).Get(
		t.Context(),
		Request{URL: parse(t, s.URL)},
	)
	wantError(t, err, "timed out after 20ms", "tried 2 times")
}

func TestCancelEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	c := New(Options{})
	c.sleep = func(ctx context.Context, _ time.Duration) error { cancel(); return sleep(ctx, time.Hour) }
	if _, err := c.Get(ctx, Request{URL: parse(t, s.URL)}); !errors.Is(err, context.Canceled) || s.count() != 1 {
		t.Errorf("%d tries, %v", s.count(), err)
	}
}

func TestTokenStaysAtItsOrigin(t *testing.T) {
	other := serve(t, func(int, http.ResponseWriter, *http.Request) {})
	home := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, []string{"/next?sig=1", other.URL + "/end"}[n], http.StatusFound)
	})
	req := Request{URL: parse(t, home.URL+"?sig=0"), Token: "t", TokenOrigin: parse(t, home.URL)}
	reply, err := New(Options{}).Get(t.Context(), req)
	if err != nil || !reply.Authenticated || reply.URL.String() != other.URL+"/end" {
		t.Fatalf("%+v, %v", reply, err)
	}
	sent := slices.Concat(home.headers("Authorization"), other.headers("Authorization"))
	if !slices.Equal(sent, []string{"Bearer t", "Bearer t", ""}) {
		t.Errorf("Authorization on each hop: %q", sent)
	}
	if got := strings.Join(slices.Concat(home.headers("Referer"), other.headers("Referer")), ""); got != "" {
		t.Errorf("Referer: %q", got)
	}
}

func TestSameOrigin(t *testing.T) {
	for raw, want := range map[string]bool{
		"https://A.example:443/x": true, "http://a.example": false, "http://a.example:443": false,
		"https://a.example:8443": false, "https://cdn.a.example": false, "https://a.example@b.example": false,
	} {
		if got := SameOrigin(parse(t, "https://a.example/p/"), parse(t, raw)); got != want {
			t.Errorf("%s: %v", raw, got)
		}
	}
}

func TestFilesTryEachCredential(t *testing.T) {
	const basic = "Basic dTpw"
	for _, tc := range []struct {
		file    bool
		accepts string
		sent    []string
	}{
		{true, "Bearer t", []string{"Bearer t"}},
		{true, basic, []string{"Bearer t", basic}},
		{true, "", []string{"Bearer t", basic, ""}},
		{false, basic, []string{"Bearer t"}},
	} {
		s := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != tc.accepts {
				w.WriteHeader(http.StatusForbidden)
			}
		})
		u := parse(t, s.URL)
		c := New(Options{Env: []string{"NETRC=" + writeFile(t, "netrc", "machine "+u.Host+" login u password p")}})
		_, err := c.Get(t.Context(), Request{URL: u, Token: "t", TokenOrigin: u, Netrc: tc.file})
		if got := s.headers("Authorization"); (err == nil) != tc.file || !slices.Equal(got, tc.sent) {
			t.Errorf("%+v: sent %q, %v", tc, got, err)
		}
	}
}

func TestLoginStaysAtItsOrigin(t *testing.T) {
	other := serve(t, func(int, http.ResponseWriter, *http.Request) {})
	home := serve(
		t,
		func(_ int, w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) },
	)
	c := New(Options{Env: []string{"NETRC=" + writeFile(t, "netrc", "default login u password p")}})
	reply, err := c.Get(t.Context(), Request{URL: parse(t, home.URL), Netrc: true})
	got := slices.Concat(home.headers("Authorization"), other.headers("Authorization"))
	if err != nil || !reply.Authenticated || !slices.Equal(got, []string{"Basic dTpw", ""}) {
		t.Errorf("sent %q, %v", got, err)
	}
}

func TestNetrc(t *testing.T) {
	logins := parseNetrc("\ufeffmachine A.example\r\n  login a password #1 # a comment\r\n" +
		"machine a.example login later password later\n" +
		"macdef init\nmachine m.example login macro\n\n" +
		`machine b.example:8443 account login login default password "two \"words\""` + "\ndefault login d")
	want := map[string]login{"a.example": {"a", "#1"}, "b.example:8443": {"default", `two "words"`}, "": {"d", ""}}
	for machine, l := range logins {
		if *l != want[machine] || len(logins) != len(want) {
			t.Errorf("%q of %d: %q", machine, len(logins), *l)
		}
	}
	if got := logins.header("b.example"); got != "Basic ZDo=" {
		t.Errorf("a host without the port got %q, want the default", got)
	}
}

func FuzzNetrc(f *testing.F) {
	f.Add("machine h login u password \"p\\\"\"\nmacdef x\ny\n\ndefault login \x01")
	f.Fuzz(func(t *testing.T, src string) {
		if header := parseNetrc(src).header("h"); strings.ContainsFunc(header, text.Unsafe) {
			t.Errorf("unsafe header %q", header)
		}
	})
}

func TestNoSecretOrControlCharacterIsShown(t *testing.T) {
	redirect := func(location string) handler {
		return func(_ int, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", location)
			w.WriteHeader(http.StatusFound)
		}
	}
	for want, h := range map[string]handler{
		"answered 500": func(_ int, w http.ResponseWriter, r *http.Request) {
			http.Error(w, fmt.Sprint("\x1b[2J", r.URL, r.Header), http.StatusInternalServerError)
		},
		"EOF":                    func(int, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"more than 10 redirects": redirect("/loop%1b?sig=SECRET"),
		"malformed URL":          redirect("/%zz?a b=SECRET"),
		"must start with https":  redirect("ftp://u:SECRET@127.0.0.1/?SECRET"),
		"malformed HTTP": func(_ int, w http.ResponseWriter, r *http.Request) {
			conn, _, _ := w.(http.Hijacker).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "\x1b%s\r\n\r\n", r.URL)
		},
	} {
		var logged bytes.Buffer
		c := instant(
			Options{Logger: slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))},
		)
		u := parse(t, serve(t, h).URL+"/x?sig=SECRET")
		u.User = url.UserPassword("SECRET", "SECRET")
		req := Request{URL: u, Token: "SECRET", TokenOrigin: u}
		_, getErr := c.Get(t.Context(), req)
		_, _, downloadErr := c.Download(t.Context(), req)
		wantError(t, getErr, want, u.Host)
		wantError(t, downloadErr, want, u.Host)
		all := fmt.Sprint(getErr, downloadErr, &logged)
		if strings.Contains(all, "SECRET") || strings.Contains(all, "\x1b") {
			t.Errorf("shown: %q", all)
		}
	}
}

func TestBadTokenIsNotSentOrShown(t *testing.T) {
	s := serve(t, func(int, http.ResponseWriter, *http.Request) {})
	u := parse(t, s.URL)
	_, err := New(Options{}).Get(t.Context(), Request{URL: u, Token: "SECRET\nX: y", TokenOrigin: u})
	wantError(t, err, "line break")
	if strings.Contains(err.Error(), "SECRET") || s.count() > 0 {
		t.Errorf("%d requests, %v", s.count(), err)
	}
}

func TestCallersRedirectPolicyHolds(t *testing.T) {
	s := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) })
	refused := errors.New("refused")
	c := New(
		Options{Client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return refused }}},
	)
	if _, err := c.Get(t.Context(), Request{URL: parse(t, s.URL)}); !errors.Is(err, refused) || s.count() != 1 {
		t.Errorf("%d requests, %v", s.count(), err)
	}
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = z.Write(data)
	_ = z.Close()
	return b.Bytes()
}

func TestLimits(t *testing.T) {
	for name, h := range map[string]handler{
		"declared": func(_ int, w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "101") },
		"endless": func(_ int, w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		},
		"compressed": func(_ int, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			w.(http.Flusher).Flush()
			_, _ = w.Write(gzipped(make([]byte, 1<<20)))
		},
	} {
		s := serve(t, h)
		c, req := New(Options{}), Request{URL: parse(t, s.URL), Limit: 100}
		_, getErr := c.Get(t.Context(), req)
		_, downloadErr := fetch(t, c, req)
		if !errors.Is(getErr, provider.ErrLimit) || !errors.Is(downloadErr, provider.ErrLimit) || s.count() != 2 {
			t.Errorf("%s: %d requests, %v, %v", name, s.count(), getErr, downloadErr)
		}
	}
}

func TestOffline(t *testing.T) {
	s := serve(t, func(int, http.ResponseWriter, *http.Request) {})
	for _, opts := range []Options{{Offline: true}, {Client: OfflineClient()}} {
		_, err := New(opts).Get(t.Context(), Request{URL: parse(t, s.URL)})
		if !errors.Is(err, provider.ErrOffline) || strings.Contains(err.Error(), "tried") || s.count() > 0 {
			t.Errorf("%d requests, %v", s.count(), err)
		}
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	var active, peak atomic.Int32
	s := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		if n := active.Add(1); n > 2 {
			peak.Store(n)
		}
		time.Sleep(time.Millisecond)
		active.Add(-1)
		fmt.Fprint(w, "body")
	})
	c, req := New(Options{}), Request{URL: parse(t, s.URL)}
	c.slots.Limit = 2
	for range 3 { // open downloads hold no slot
		body, _, err := c.Download(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		defer body.Close()
	}
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			if _, err := c.Get(t.Context(), req); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if peak.Load() > 0 {
		t.Errorf("%d requests at once", peak.Load())
	}
}

func TestCertificates(t *testing.T) {
	s := httptest.NewUnstartedServer(http.NotFoundHandler())
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	file := writeFile(
		t,
		"é ca.pem",
		"\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})),
	)
	for variable, want := range map[string]string{
		"SSL_CERT_FILE=" + file:              "answered 404",
		"SSL_CERT_DIR=" + filepath.Dir(file): "answered 404",
		"SSL_CERT_FILE=" + file + ".missing": "SSL_CERT_FILE was not used",
		"NONE=":                              "name its certificate in SSL_CERT_FILE",
	} {
		_, err := New(Options{Env: []string{variable}}).Get(t.Context(), Request{URL: parse(t, s.URL)})
		wantError(t, err, want)
		if strings.Contains(err.Error(), "tried") {
			t.Errorf("tried again: %v", err)
		}
	}
}

func TestProxyComesFromEnv(t *testing.T) {
	proxy, err := proxyFunc([]string{"https_proxy=127.0.0.1:3128", "NO_PROXY=.inside.example"})
	if err != nil {
		t.Fatal(err)
	}
	for target, want := range map[string]string{
		"https://a.example":        "http://127.0.0.1:3128",
		"https://a.inside.example": "<nil>",
		"http://a.example":         "<nil>",
	} {
		if got, err := proxy(parse(t, target)); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s goes through %v, %v", target, got, err)
		}
	}
	_, err = NewHTTPClient([]string{"HTTPS_PROXY=http://u:SECRET%@127.0.0.1"})
	wantError(t, err, "HTTPS_PROXY")
	if strings.Contains(err.Error(), "SECRET") {
		t.Error(err)
	}
}

func TestUserAgent(t *testing.T) {
	s := serve(t, func(int, http.ResponseWriter, *http.Request) {})
	_, err := New(
		Options{Env: []string{"TF_APPEND_USER_AGENT= ci/1\nX: y"}},
	).Get(
		t.Context(),
		Request{URL: parse(t, s.URL)},
	)
	if got := s.headers("User-Agent"); err != nil || !slices.Equal(got, []string{`tfdeps ci/1\nX: y`}) {
		t.Errorf("%q, %v", got, err)
	}
}
