package oci_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	runtimeFile = "run/containers/auth.json"
	configFile  = ".config/containers/auth.json"
	dockerFile  = ".docker/config.json"
)

func auths(pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		entries = append(
			entries,
			fmt.Sprintf(`%q:{"auth":%q}`, pairs[i], base64.StdEncoding.EncodeToString([]byte(pairs[i+1]+":hunter2"))),
		)
	}
	return `{"auths":{` + strings.Join(entries, ",") + `}}`
}

func block(prefix, user string) string {
	return fmt.Sprintf("oci_credentials %q {\n username = %q\n password = \"hunter2\"\n}\n", prefix, user)
}

func defaults(setting string) string { return "oci_default_credentials {\n" + setting + "\n}\n" }

// In each case the registry, HOST, is asked for acme/widget. The real tofu agrees
// with all but those that depart.
var precedence = map[string]struct {
	config  string
	files   map[string]string
	user    string
	departs bool
}{
	"nothing": {},
	"longest block": {
		config: block("HOST", "a") + block("HOST/acme/widget", "b") + block("HOST/acme", "c"),
		user:   "b",
	},
	"whole segments": {config: block("HOST/acme/wid", "a") + block("HOST/ac", "b") + block("other.example", "c")},
	"block wins a tie": {
		config: block("HOST", "a"),
		files:  map[string]string{runtimeFile: auths("HOST", "b")},
		user:   "a",
	},
	"closer file": {
		config: block("HOST", "a"),
		files:  map[string]string{dockerFile: auths("HOST/acme", "b")},
		user:   "b",
	},
	"runtime file first": {
		files: map[string]string{runtimeFile: auths("HOST", "a"), configFile: auths("HOST", "b")},
		user:  "a",
	},
	"config file next": {
		files: map[string]string{configFile: auths("HOST", "a"), dockerFile: auths("HOST", "b")},
		user:  "a",
	},
	"docker file next": {
		files: map[string]string{dockerFile: auths("HOST", "a"), ".dockercfg": auths("HOST", "b")},
		user:  "a",
	},
	"dockercfg last":   {files: map[string]string{".dockercfg": auths("HOST", "a")}, user: "a"},
	"no DOCKER_CONFIG": {files: map[string]string{"docker/config.json": auths("HOST", "a")}},
	"no ambient": {
		config: defaults("discover_ambient_credentials = false"),
		files:  map[string]string{dockerFile: auths("HOST", "a")},
	},
	"named files": {config: defaults(`docker_style_config_files = ["own.json"]`), user: "b",
		files: map[string]string{dockerFile: auths("HOST/acme", "a"), "own.json": auths("HOST", "b")}},
	"helper in a block": {config: `oci_credentials "HOST" { docker_credentials_helper = "one" }`, user: "one"},
	"registry over all": {
		config: defaults(`docker_credentials_helper = "one"`),
		files:  map[string]string{dockerFile: `{"credHelpers":{"HOST":"two"}}`},
		user:   "two",
	},
	"default over store": {
		config: defaults(`docker_credentials_helper = "one"`),
		files:  map[string]string{dockerFile: `{"credsStore":"two"}`},
		user:   "one",
	},
	"empty entry": {
		files: map[string]string{dockerFile: `{"auths":{"HOST":{}},"credsStore":"two"}`},
		user:  "two",
	},
	"auth before helper": {
		files: map[string]string{dockerFile: `{"credHelpers":{"HOST":"two"},` + auths("HOST", "a")[1:]},
		user:  "a",
	},
	"helper knows nobody": {files: map[string]string{dockerFile: `{"credsStore":"none"}`}},
	"malformed file":      {config: block("HOST", "a"), files: map[string]string{dockerFile: "{"}, user: "a"},
	"folder for a file":   {config: block("HOST", "a"), files: map[string]string{dockerFile + "/x": ""}, user: "a"},
	"stale URL":           {files: map[string]string{dockerFile: auths("https://HOST", "a"), ".dockercfg": auths("HOST", "b")}, user: "b"},
	"stale URL and helper": {
		files: map[string]string{dockerFile: `{"credsStore":"two",` + auths("https://HOST", "a")[1:]},
		user:  "two",
	},
	"identity token and helper": {
		files: map[string]string{dockerFile: `{"auths":{"HOST":{"identitytoken":"x"}},"credsStore":"two"}`},
		user:  "two",
	},
	"URL as key": {
		files:   map[string]string{dockerFile: auths("https://HOST/v1/", "a")},
		user:    "a",
		departs: true,
	},
	"BOM and CRLF": {
		files:   map[string]string{dockerFile: "\ufeff" + auths("HOST", "a") + "\r\n", configFile: ""},
		user:    "a",
		departs: true,
	},
}

// home makes a home folder with credential helpers, and returns its environment.
func home(t *testing.T, host, config string, files map[string]string) (dir string, environ []string) {
	if runtime.GOOS != "linux" {
		t.Skip("the helpers are shell scripts, and the folders are those of Linux")
	}
	dir = filepath.Join(t.TempDir(), "é home")
	helper := func(user string) string {
		return fmt.Sprintf(
			"#!/bin/sh\nread url\n[ \"$1 $url\" = 'get https://%s' ] && echo run >>\"$HOME/runs\" && "+
				"echo '{\"Username\":%q,\"Secret\":\"hunter2\"}'\n",
			host,
			user,
		)
	}
	all := map[string]string{
		".tofurc": config, "bin/docker-credential-one": helper("one"), "bin/docker-credential-two": helper("two"),
		"bin/docker-credential-none": "#!/bin/sh\necho credentials not found in native keychain\nexit 1\n",
	}
	for name, content := range files {
		all[name] = content
	}
	for name, content := range all {
		all[name] = strings.ReplaceAll(content, "HOST", host)
	}
	writeFiles(t, dir, all)
	return dir, append(
		realtools.Env(dir),
		"PATH="+dir+"/bin",
		"XDG_RUNTIME_DIR="+dir+"/run",
		"DOCKER_CONFIG="+dir+"/docker",
	)
}

func optionsFrom(dir string, environ []string) oci.Options {
	return oci.Options{
		Env:         environ,
		Credentials: must(cliconfig.Load(cliconfig.Options{Dialect: provider.Tofu, Env: environ, Dir: dir})).OCI,
	}
}

// gate wants the password hunter2, and notes who gave it.
func gate(t *testing.T) (*server, func() string) {
	var seen atomic.Value
	seen.Store("")
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if password != "hunter2" {
			w.Header().Set("Www-Authenticate", `Basic realm="test"`)
			http.Error(w, "bad password "+password, http.StatusUnauthorized)
			return
		}
		seen.Store(user)
		fmt.Fprint(w, `{"tags":[]}`)
	})), func() string { return seen.Load().(string) }
}

func TestPrecedence(t *testing.T) {
	for name, c := range precedence {
		t.Run(name, func(t *testing.T) {
			s, user := gate(t)
			_, err := s.source(optionsFrom(home(t, s.host, c.config, c.files))).Versions(t.Context(), widget.Addr)
			if user() != c.user || errors.Is(err, provider.ErrUnauthorized) != (c.user == "") {
				t.Errorf("logged in as %q (%v), want %q", user(), err, c.user)
			}
		})
	}
}

func TestProcessEnvironmentIsNotUsed(t *testing.T) {
	s, user := gate(t)
	dir, _ := home(t, s.host, "", map[string]string{dockerFile: auths("HOST", "a")})
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir+"/bin")
	_, err := s.source(oci.Options{}).Versions(t.Context(), widget.Addr)
	wantError(t, err, "no credentials were sent", "oci_credentials")
	helper := cliconfig.OCIConfig{DockerHelper: "one"}
	t.Chdir(dir)
	_, err = s.source(oci.Options{Credentials: helper, Env: []string{"PATH=bin"}}).Versions(t.Context(), widget.Addr)
	wantError(t, err, "docker-credential-one", "not on the PATH")
	if user() != "" {
		t.Errorf("logged in as %s", user())
	}
}

func TestNamedFileMustExist(t *testing.T) {
	s, _ := gate(t)
	opts := optionsFrom(home(t, s.host, defaults(`docker_style_config_files = ["absent.json"]`), nil))
	_, err := s.source(opts).Versions(t.Context(), widget.Addr)
	wantError(t, err, "absent.json", "docker_style_config_files")
}

func TestRepositoriesShareAHelperButNoLogin(t *testing.T) {
	s, user := gate(t)
	dir, environ := home(t, s.host, block("HOST/acme", "a")+defaults(`docker_credentials_helper = "one"`), nil)
	source := s.source(optionsFrom(dir, environ))
	for namespace, want := range map[string]string{"acme": "a", "globex": "one", "initech": "one"} {
		must(source.Versions(t.Context(), provider.Addr{Namespace: namespace, Type: "widget"}))
		if user() != want {
			t.Errorf("%s was asked by %s, want %s", namespace, user(), want)
		}
	}
	if runs := string(must(os.ReadFile(dir + "/runs"))); runs != "run\n" {
		t.Errorf("the helper's runs: %q", runs)
	}
}

func TestFailuresShowNoSecret(t *testing.T) {
	script := func(body string) map[string]string {
		return map[string]string{dockerFile: `{"credsStore":"x"}`, "bin/docker-credential-x": "#!/bin/sh\n" + body}
	}
	for says, files := range map[string]map[string]string{
		"config.json:2 is not valid JSON": {dockerFile: "{\n\"auths\": hunter3}"},
		"does not have the form":          {dockerFile: `{"auths":"hunter3"}`},
		"is not the base64":               {dockerFile: `{"auths":{"HOST":{"auth":"hunter3"}}}`},
		"they came from": {
			dockerFile: `{"auths":{"HOST":{"auth":"` + base64.StdEncoding.EncodeToString([]byte("a:hunter3")) + `"}}}`,
		},
		"must not be a path":   {dockerFile: `{"credsStore":"/../docker-credential-one"}`},
		"exit status 3":        script("echo hunter3; echo hunter3 >&2; exit 3"),
		"is not a JSON object": script("echo hunter3"),
		"larger than 1 MiB":    script("while :; do echo " + strings.Repeat("hunter3", 999) + "; done"),
	} {
		s, _ := gate(t)
		var log bytes.Buffer
		opts := optionsFrom(home(t, s.host, "", files))
		opts.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		_, err := s.source(opts).Versions(t.Context(), widget.Addr)
		wantError(t, fmt.Errorf("%w\n%s", err, &log), says)
		if all := err.Error() + log.String(); strings.Contains(all, "hunter") || strings.Contains(all, "trying again") {
			t.Errorf("a secret or a retry is in %s", all)
		}
	}
}

func TestARefreshTokenIsExchanged(t *testing.T) {
	t.Parallel()
	l := newLayout(t)
	files := l.handler()
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token" && r.PostFormValue("grant_type") == "refresh_token" &&
			r.PostFormValue("refresh_token") == "hunter2":
			fmt.Fprint(w, `{"access_token":"granted"}`)
		case r.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("Www-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service="test"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		default:
			files.ServeHTTP(w, r)
		}
	}))
	with := func(refresh string) ([]byte, error) {
		expired := cliconfig.OCICredentials{Prefix: s.host, AccessToken: "expired", RefreshToken: refresh}
		return download(
			t,
			s.source(oci.Options{Credentials: cliconfig.OCIConfig{Credentials: []cliconfig.OCICredentials{expired}}}),
			widget,
		)
	}
	if got, err := with("hunter2"); !bytes.Equal(got, l.zip) {
		t.Errorf("the right refresh token gave %v", err)
	}
	if _, err := with("hunter3"); !errors.Is(err, provider.ErrUnauthorized) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("a wrong refresh token gave %v", err)
	}
}

func TestBearerTokens(t *testing.T) {
	t.Parallel()
	l := newLayout(t)
	files := l.handler()
	storage := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("the storage server got %v", r.Header)
		}
		files.ServeHTTP(w, r)
	}))
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && r.FormValue("scope") == "repository:acme/widget:pull" && password != "wrong":
			fmt.Fprint(w, `{"access_token":"granted"}`)
		case r.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("Www-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service="test"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, storage.URL+r.URL.Path+"?signature=hunter2", http.StatusTemporaryRedirect)
		default:
			files.ServeHTTP(w, r)
		}
	}))
	token := cliconfig.OCIConfig{
		Credentials: []cliconfig.OCICredentials{{Prefix: s.host, AccessToken: "granted", RefreshToken: "r"}},
	}
	for _, config := range []cliconfig.OCIConfig{{}, account(s.host, "a", "right"), token} {
		s.once(http.MethodGet, "/token", status(http.StatusTooManyRequests))
		source := s.source(oci.Options{Credentials: config})
		got, err := download(t, source, widget)
		if !bytes.Equal(got, l.zip) ||
			must(source.Package(t.Context(), widget)).Evidence.Private != (config.Credentials != nil) ||
			s.count("", "/token") > 2 {
			t.Errorf("%v: %v after %d token requests", config, err, s.count("", "/token"))
		}
	}
	wrongPassword := s.source(oci.Options{Credentials: account(s.host, "a", "wrong")})
	if _, err := download(t, wrongPassword, widget); !errors.Is(err, provider.ErrUnauthorized) {
		t.Errorf("a wrong password gave %v", err)
	}
	s.once(http.MethodGet, "/token", status(http.StatusNotFound))
	if _, err := download(t, s.source(oci.Options{}), widget); err == nil || errors.Is(err, provider.ErrNotFound) {
		t.Errorf("a missing token service gave %v", err)
	}
	for _, fault := range []http.HandlerFunc{
		status(http.StatusForbidden),
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		storage.intercept(func(w http.ResponseWriter, r *http.Request) bool { fault(w, r); return true })
		_, err := download(t, s.source(oci.Options{DownloadRetries: -1}), widget)
		wantError(t, err, storage.host)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a query is in %v", err)
		}
	}
}

func TestAHelperThatNeverEnds(t *testing.T) {
	s, _ := gate(t)
	_, environ := home(t, s.host, "", map[string]string{"bin/docker-credential-one": "#!/bin/sh\n/bin/sleep 1000\n"})
	opts := oci.Options{Env: environ, Credentials: cliconfig.OCIConfig{DockerHelper: "one"}, Timeout: time.Second}
	_, err := s.source(opts).Versions(t.Context(), widget.Addr)
	wantError(t, err, "docker-credential-one", "TF_REGISTRY_CLIENT_TIMEOUT")
}
