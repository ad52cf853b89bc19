package gcs_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/gcs"
)

// google answers every request itself, so that no host is contacted. An object's content tells how it was asked for.
type google struct{}

func (google) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Host == "storage.googleapis.com":
		fmt.Fprint(w, r.URL.RequestURI(), " ", r.Header.Get("Authorization"))
	case r.URL.Host == "machine.example" && r.Header.Get("Metadata-Flavor") == "Google":
		fmt.Fprint(w, `{"access_token": "machine", "expires_in": 3600}`)
	case r.URL.Host == "oauth2.googleapis.com" && r.FormValue("assertion") != "":
		fmt.Fprint(w, `{"access_token": "account", "expires_in": 3600}`)
	case r.URL.Host == "oauth2.googleapis.com" && r.FormValue("refresh_token") != "expired":
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, r.FormValue("refresh_token"))
	default:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
	}
	return w.Result(), nil
}

// serviceAccount returns a file with a new key.
func serviceAccount(t *testing.T) string {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	content := fmt.Sprintf("\ufeff"+`{"type": "service_account", "private_key": %q}`, encoded)
	file := filepath.Join(t.TempDir(), "account.json")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAddressesAndCredentials(t *testing.T) {
	home := t.TempDir()
	login := func(name, token string) string {
		file := filepath.Join(home, name)
		content := fmt.Sprintf(`{"type": "authorized_user", "refresh_token": %q}`, token)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return "GOOGLE_APPLICATION_CREDENTIALS=" + file
	}
	login(".config/gcloud/application_default_credentials.json", "gcloud")
	user := []string{"HOME=" + home, "APPDATA=" + filepath.Join(home, ".config")}
	const object = "https://www.googleapis.com/storage/v1/b/d/k"
	for _, c := range []struct {
		address string
		env     []string
		want    string
	}{
		{object, []string{"GOOGLE_OAUTH_ACCESS_TOKEN=given", login("a", "file")}, "Bearer given"},
		{object + "#7", user, "/b/d%2Fk?generation=7"},
		{object, append([]string{login("a", "file")}, user...), "/b/d%2Fk Bearer file"},
		{object, user, "Bearer gcloud"},
		{object, []string{"GOOGLE_APPLICATION_CREDENTIALS=" + serviceAccount(t)}, "Bearer account"},
		{object, nil, "Bearer machine"},
		{"http://other.googleapis.com/storage/v1/b/k", user, "/b/k Bearer gcloud"},
		{object, []string{login("b", "expired")}, "invalid_grant"},
		{object, []string{"GOOGLE_APPLICATION_CREDENTIALS=" + filepath.Join(home, "none")}, "reading the Google"},
		{object, []string{"GCE_METADATA_HOST=none.example"}, "found no Google credentials"},
		{object + "#latest", user, "number of a generation"},
		{"https://www.googleapis.com.example/storage/v1/b/k", user, "invalid GCS address"},
		{"https://storage.googleapis.com/b/k", user, "invalid GCS address"},
	} {
		u, err := url.Parse(c.address)
		if err != nil {
			t.Fatal(err)
		}
		fetcher := gcs.New(gcs.Options{
			HTTPClient: &http.Client{Transport: google{}},
			Env:        append([]string{"GCE_METADATA_HOST=machine.example"}, c.env...),
		})
		file := filepath.Join(t.TempDir(), "archive")
		_, err = fetcher.Fetch(t.Context(), modules.FetchRequest{URL: u, File: file})
		content, _ := os.ReadFile(file)
		if got := fmt.Sprint(string(content), " ", err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
