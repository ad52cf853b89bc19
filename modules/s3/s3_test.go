package s3_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/buckettest"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/s3"
)

// transport answers every request itself, so that no host is contacted.
type transport http.HandlerFunc

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	f(w, r)
	return w.Result(), nil
}

func fetch(t *testing.T, address string, handle transport) error {
	t.Helper()
	dir := t.TempDir()
	config := filepath.Join(dir, "config")
	const profile = "[profile p]\nregion = ap-south-1\naws_access_key_id = profile\naws_secret_access_key = dummy\n"
	if err := os.WriteFile(config, []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	fetcher := s3.New(s3.Options{HTTPClient: &http.Client{Transport: handle}, Env: []string{
		"AWS_ACCESS_KEY_ID=env", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_SESSION_TOKEN=dummy", "AWS_REGION=unused",
		"AWS_CONFIG_FILE=" + config, "AWS_EC2_METADATA_DISABLED=true",
	}})
	_, err = fetcher.Fetch(t.Context(), modules.FetchRequest{URL: u, File: filepath.Join(dir, "archive")})
	return err
}

func TestAddresses(t *testing.T) {
	const keys = "aws_access_key_id=query&aws_access_key_secret=dummy"
	// Each is the URL that is asked, the access key, and the region that is signed for.
	for address, want := range map[string]string{
		"https://s3.amazonaws.com/b/k?region=x":      "https://s3.us-east-1.amazonaws.com/b/k env us-east-1",
		"https://s3-eu-west-1.amazonaws.com/b/k":     "https://s3.eu-west-1.amazonaws.com/b/k env eu-west-1",
		"https://s3.eu-west-1.amazonaws.com/b/d/k":   "https://s3.eu-west-1.amazonaws.com/b/d/k env eu-west-1",
		"https://a.b.S3.eu-west-1.amazonaws.com/k":   "https://s3.eu-west-1.amazonaws.com/a.b/k env eu-west-1",
		"https://b.s3.amazonaws.com/k?version=7":     "https://s3.us-east-1.amazonaws.com/b/k?versionId=7 env us-east-1",
		"https://b.s3.cn-north-1.amazonaws.com.cn/k": "https://s3.cn-north-1.amazonaws.com.cn/b/k env cn-north-1",
		"https://s3.amazonaws.com.example/b/k":       "https://s3.amazonaws.com.example/b/k env us-east-1",
		"http://store.example:9000/b/k?region=home":  "http://store.example:9000/b/k env home",
		"https://store.example/b/k?" + keys:          "https://store.example/b/k query us-east-1",
		"https://s3.amazonaws.com/b/k?aws_profile=p": "https://s3.ap-south-1.amazonaws.com/b/k profile ap-south-1",
		"s3://b/k":                "not an http or https URL",
		"https://store.example/b": "a bucket and a key",
		"https://store.example/b/k?region=a.example/":  "not the name of a region",
		"https://store.example/b/k?aws_access_token=1": "or neither",
	} {
		var got string
		err := fetch(t, address, func(_ http.ResponseWriter, r *http.Request) {
			_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
			scope := strings.Split(credential, "/")
			got = fmt.Sprint(r.URL, " ", scope[0], " ", scope[2])
		})
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestARedirectTakesNoCredentialsToAnotherHost(t *testing.T) {
	var hops []string
	err := fetch(t, "https://store.example/b/k", func(w http.ResponseWriter, r *http.Request) {
		signed, hasToken := r.Header.Get("Authorization") != "", r.Header.Get("X-Amz-Security-Token") != ""
		hops = append(hops, fmt.Sprint(signed, hasToken))
		next := map[string]string{"/b/k": "/b/moved", "/b/moved": "https://cdn.store.example/file"}[r.URL.Path]
		if next != "" {
			http.Redirect(w, r, next, http.StatusTemporaryRedirect)
		}
	})
	if got := strings.Join(hops, ", "); err != nil || got != "true true, true true, false false" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCABundle(t *testing.T) {
	server := httptest.NewTLSServer(&buckettest.Server{Objects: map[string]string{"k": "content"}})
	defer server.Close()
	dir := t.TempDir()
	bundle := filepath.Join(dir, "bundle.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(bundle, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	u, err := url.Parse(server.URL + "/b/k")
	if err != nil {
		t.Fatal(err)
	}
	for value, isTrusted := range map[string]bool{bundle: true, "": false} {
		fetcher := s3.New(s3.Options{Env: []string{
			"AWS_ACCESS_KEY_ID=env", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true",
			"AWS_CA_BUNDLE=" + value, "SSL_CERT_FILE=" + filepath.Join(dir, "none"),
		}})
		_, err := fetcher.Fetch(t.Context(), modules.FetchRequest{URL: u, File: filepath.Join(dir, "archive")})
		if (err == nil) != isTrusted {
			t.Errorf("AWS_CA_BUNDLE=%s: got %v", value, err)
		}
	}
}
