package ocitest

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"testing"
)

// PushModule publishes files as a module package, and returns its manifest's digest.
func (r *Registry) PushModule(t testing.TB, repository, tag string, files map[string]string) string {
	t.Helper()
	const manifest = `{"schemaVersion":2,"mediaType":%q,"artifactType":"application/vnd.opentofu.modulepkg",` +
		`"config":%s,"layers":[%s]}`
	const mediaType = "application/vnd.oci.image.manifest.v1+json"
	data := fmt.Appendf(nil, manifest, mediaType,
		r.pushBlob(t, repository, "application/vnd.oci.empty.v1+json", []byte("{}")),
		r.pushBlob(t, repository, "archive/zip", Zip(t, files)))
	r.send(t, http.MethodPut, "/v2/"+repository+"/manifests/"+tag, mediaType, data)
	return digestOf(data)
}

// Zip packs files in name order.
func Zip(t testing.TB, files map[string]string) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := w.Create(name)
		check(t, err)
		_, err = io.WriteString(f, files[name])
		check(t, err)
	}
	check(t, w.Close())
	return archive.Bytes()
}

// pushBlob returns the blob's descriptor, as JSON.
func (r *Registry) pushBlob(t testing.TB, repository, mediaType string, data []byte) string {
	t.Helper()
	session := r.send(t, http.MethodPost, "/v2/"+repository+"/blobs/uploads/", "", nil)
	r.send(t, http.MethodPut, session+"&digest="+url.QueryEscape(digestOf(data)), "application/octet-stream", data)
	return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType, digestOf(data), len(data))
}

func (r *Registry) send(t testing.TB, method, path, mediaType string, data []byte) (location string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, "https://"+r.Host+path, bytes.NewReader(data))
	check(t, err)
	req.SetBasicAuth(Username, Password)
	req.Header.Set("Content-Type", mediaType)
	resp, err := r.Client.Do(req)
	check(t, err)
	defer resp.Body.Close()
	said, _ := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		t.Fatalf("%s %s: %s: %s", method, path, resp.Status, said)
	}
	return resp.Header.Get("Location")
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
