package oci_test

import (
	"bytes"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/ocitest"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

func TestFetch(t *testing.T) {
	t.Parallel()
	r := ocitest.Start(t)
	client := must(oci.New(oci.Options{HTTPClient: r.Client, Credentials: r.Credentials()}))
	digests := map[string]string{}
	for _, tag := range []string{"latest", "v1"} {
		digests[tag] = r.PushModule(t, "m/net", tag, map[string]string{"main.tf": tag})
	}
	r.PushModule(t, "m/net", "unsafe", map[string]string{"../main.tf": ""})
	fetch := func(query, commit string) (content, digest string, err error) {
		dir := t.TempDir()
		result, err := client.Fetch(
			t.Context(),
			modules.FetchRequest{URL: must(url.Parse("oci://" + r.Host + "/m/net" + query)), Dir: dir, Commit: commit},
		)
		data, _ := os.ReadFile(filepath.Join(dir, "main.tf"))
		return string(data), result.Commit, err
	}
	for _, c := range []struct{ query, commit, want string }{
		{"", "", "latest"},
		{"?tag=v1", "", "v1"},
		{"?digest=" + digests["v1"], "", "v1"},
		{"?tag=latest", digests["v1"], "v1"},
		{"?digest=" + digests["v1"], digests["latest"], "v1"},
	} {
		if content, digest, err := fetch(c.query, c.commit); content != c.want || digest != digests[c.want] {
			t.Errorf("%+v: got %q at %s, %v", c, content, digest, err)
		}
	}
	if _, _, err := fetch("?tag=v2", ""); !errors.Is(err, provider.ErrNotFound) {
		t.Errorf("a missing tag gave %v", err)
	}
	_, _, err := fetch("?tag=unsafe", "")
	wantError(t, err, "../main.tf")
	_, _, err = fetch("", "../../x")
	wantError(t, err, "not a digest")
}

func TestTemporaryFilesFollowEnv(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := ocitest.Start(t)
	r.PushModule(t, "m/net", "latest", map[string]string{"main.tf": ""})

	// The folder does not exist at first, so it is there afterwards only if it was used.
	inTempDir := func(name string, opts oci.Options, work func(*oci.Client) error) {
		dir := filepath.Join(t.TempDir(), "tmp")
		opts.Env = []string{"TMPDIR=" + dir, "TMP=" + dir}
		if err := work(must(oci.New(opts))); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		left, err := os.ReadDir(dir)
		if err != nil || len(left) > 0 {
			t.Errorf("%s: the temporary folder holds %v (%v), want it made and empty", name, left, err)
		}
	}
	inTempDir("Fetch", oci.Options{HTTPClient: r.Client, Credentials: r.Credentials()}, func(c *oci.Client) error {
		source := must(url.Parse("oci://" + r.Host + "/m/net"))
		_, err := c.Fetch(t.Context(), modules.FetchRequest{URL: source, Dir: t.TempDir()})
		return err
	})
	login := account(s.host, ocitest.Username, ocitest.Password)
	inTempDir("Publish", oci.Options{HTTPClient: s.Client(), Credentials: login}, func(c *oci.Client) error {
		s.client = c
		_, err := s.publish(want(s.release("").Packages["linux_amd64"]))
		return err
	})
}

func TestInvalidModuleSources(t *testing.T) {
	client := must(oci.New(oci.Options{HTTPClient: httpx.OfflineClient()}))
	for source, says := range map[string]string{
		"oci://r.example":                         "a path must follow",
		"oci://r.example/m:v1":                    "no tag",
		"oci://me:hunter2@r.example/m":            "oci_credentials",
		"oci://r.example/m?token=hunter2":         "one argument",
		"oci://r.example/m?tag=a&tag=b":           "one argument",
		"oci://r.example/m?tag=a&digest=sha256:0": "one argument",
		"oci://r.example/m?tag=":                  "its tag",
		"oci://r.example/m?tag=../x":              "its tag",
		"oci://r.example/m?digest=sha256:0":       "its digest",
		"https://r.example/m":                     "must begin with oci://",
	} {
		_, err := client.Fetch(t.Context(), modules.FetchRequest{URL: must(url.Parse(source))})
		wantError(t, err, says)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a secret is in %v", err)
		}
	}
}

func TestFetchKeepsTheZip(t *testing.T) {
	t.Parallel()
	r := ocitest.Start(t)
	r.PushModule(t, "m/net", "latest", map[string]string{"main.tf": ""})
	client := must(oci.New(oci.Options{HTTPClient: r.Client, Credentials: r.Credentials()}))
	kept := filepath.Join(t.TempDir(), "kept.zip")
	source := must(url.Parse("oci://" + r.Host + "/m/net"))
	must(client.Fetch(t.Context(), modules.FetchRequest{URL: source, Dir: t.TempDir(), KeepZip: kept}))
	if !bytes.Contains(must(os.ReadFile(kept)), []byte("main.tf")) {
		t.Error("the kept file is not the package's zip")
	}
}
