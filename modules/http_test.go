package modules_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// archives returns says("a") in each format. Go cannot write bzip2.
func archives(t *testing.T) map[string][]byte {
	bz2, err := base64.StdEncoding.DecodeString("QlpoOTFBWSZTWc1c6k8AAHB7gMmAAADIAW+AACBhIx4ABAgg" +
		"AFRCaAmBA9I2QSUhtTIHqGgGlaYStQgpFCEO8h8ZsgRAIT7s0r5" +
		"FklyyCPqx4OMWBx+geZ0SqizERANi7kinChIZq51J4A==")
	must(t, err)
	var txz bytes.Buffer
	w, err := xz.NewWriter(&txz)
	must(t, err)
	_, err = w.Write(tarOf(t, files{"./main.tf": "# a"}))
	must(t, errors.Join(err, w.Close()))
	tgz := tgzOf(t, says("a"),
		tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "x"}})
	return map[string][]byte{
		"zip": zipOf(t, files{"main.tf": "# a", ".git/config": ""}), "tar.gz": tgz, "tgz": tgz,
		"tar.xz": txz.Bytes(), "txz": txz.Bytes(), "tar.bz2": bz2, "tbz2": bz2, "tar.tbz2": bz2,
	}
}

func TestArchiveFormats(t *testing.T) {
	w := newWorld(t)
	w.opts.Registry = registry.New(registry.Options{
		Dialect: provider.Tofu, HTTPClient: w.registry.Client(), Hosts: w.registry.Hosts(),
	})
	want := h1(t, says("a"))
	for format, data := range archives(t) {
		blob := w.publish("/files/blob", data)
		w.registry.MustPublishModule(registrytest.Module{
			Addr: "acme/net/aws", Version: "1.0.0", Location: blob, Reply: registrytest.ReplyDirect,
		})
		write(t, w.home, files{"100% a." + format: string(data)})
		dir := w.root(call("ending", w.publish("/files/a."+format, data)), call("argument", blob+"?archive="+format),
			call("content", "acme/net/aws"), call("file", filepath.Join(w.home, "100% a."+format)))
		lock := w.lock(dir)
		for _, key := range []string{"ending", "argument", "content", "file"} {
			if lock.Calls[key].Hash != want {
				t.Errorf("%s by %s: got %+v", format, key, lock.Calls[key])
			}
			wantAbsent(t, filepath.Join(slots(dir), key, ".git"))
		}
	}
}

func TestLinksInArchivesBecomeFiles(t *testing.T) {
	w := newWorld(t)
	content := files{"a.txt": "a", "link": linkTo + "a.txt"}
	tgz := tgzOf(t, content,
		tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "a.txt"},
		tar.Header{Name: "a.txt", Typeflag: tar.TypeLink, Linkname: "a.txt"})
	dir := w.root(call("zip", w.publish("/files/a.zip", zipOf(t, content))),
		call("tar", w.publish("/files/a.tgz", tgz)))
	w.install(dir, modules.RootOptions{})
	for name, want := range map[string]string{"zip/link": "a.txt", "tar/link": "", "tar/hard": "a", "tar/a.txt": "a"} {
		wantInstalled(t, dir, name, want)
	}
}

func TestBadArchives(t *testing.T) {
	w := newWorld(t)
	sound := tgzOf(t, says("a"))
	for i, c := range []struct {
		name, want string
		data       []byte
	}{
		{"a.zip", "../x", zipOf(t, files{"../x": ""})},
		{"a.zip", "unpacking the zip", sound},
		{"a.tgz", "../x", tgzOf(t, files{"../x": ""})},
		{"a.tgz", "larger than", tgzOf(t, nil, tar.Header{Name: "huge", Size: 1 << 40})},
		{"a.tgz", "empty", tgzOf(t, nil)},
		{"a.tgz", "EOF", sound[:len(sound)-4]},
		{"a.txz", "unpacking the txz", sound},
		{"a.tbz2", "unpacking the tbz2", sound},
	} {
		dir := w.root(call("m", w.publish(fmt.Sprintf("/files/%d/%s", i, c.name), c.data)))
		_, err := w.try(dir, modules.RootOptions{})
		wantError(t, err, c.want)
		wantAbsent(t, filepath.Join(dir, ".terraform"))
	}
}

func TestChecksumArgument(t *testing.T) {
	w := newWorld(t)
	data := zipOf(t, says("a"))
	url := w.publish("/files/a.zip", http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		if req.URL.RawQuery == "z=1&a=b%20c" { // as written, but for our own argument
			_, _ = rw.Write(data)
		}
	}))
	try := func(checksum string) error {
		_, err := w.try(w.root(call("m", url+"?z=1&checksum="+checksum+"&a=b%20c")), modules.RootOptions{})
		return err
	}
	strong, weak := fmt.Sprintf("sha256:%X", sha256.Sum256(data)), fmt.Sprintf("%x", md5.Sum(data))
	must(t, errors.Join(try(strong), try(strong), try(weak), try(weak)))
	if n := w.requests(); n != 3 {
		t.Errorf("got %d requests; only the strong checksum should be served from the store", n)
	}
	if err := try(fmt.Sprintf("sha256:%x", sha256.Sum256(nil))); !errors.Is(err, provider.ErrUntrusted) {
		t.Errorf("got %v", err)
	}
	wantError(t, try("sha256:00"), "invalid checksum")
}

func TestPointers(t *testing.T) {
	w := newWorld(t)
	archive := w.publish("/files/a.zip", zipOf(t, files{"top/in/main.tf": "# a"}))
	page := func(html string) http.HandlerFunc {
		return func(rw http.ResponseWriter, req *http.Request) {
			if req.URL.RawQuery == "terraform-get=1" {
				fmt.Fprintf(rw, html, archive+"//top/in")
			}
		}
	}
	for _, source := range []string{
		w.publish("/pointers/meta", page(`<!doctype html><head><META content="%s" name=terraform-get></head>`)),
		w.publish("/pointers/relative", "../files/a.zip//t*/in"),
		w.publish("/pointers/outer", w.publish("/pointers/inner", archive+"//top")+"//in"),
		w.publish("/pointers/not.zip", archive+"//top/in") + "?archive=false",
	} {
		dir := w.root(call("m", source))
		w.install(dir, modules.RootOptions{})
		wantInstalled(t, dir, "m/main.tf", "# a")
	}
	for source, want := range map[string]string{
		w.publish("/pointers/late", page(`<body><meta name="terraform-get" content="%s">`)): "no X-Terraform-Get",
		w.publish("/pointers/loop", "/pointers/loop"):                                       "more than 10",
		w.publish("/pointers/up", archive+"//../x"):                                         "out of the package",
		// This is taken for a path on the server.
		w.publish("/pointers/path", w.home): "404",
		archive + "?archive=tar":            "unknown archive format",
	} {
		_, err := w.try(w.root(call("m", source)), modules.RootOptions{})
		wantError(t, err, want)
	}
}

// The real tools link such a folder. A lock must still cover it.
func TestServerNamesALocalFolder(t *testing.T) {
	w := newWorld(t)
	write(t, w.home, files{"folder/main.tf": "# a"})
	folder := filepath.Join(w.home, "folder")
	dir := w.root(call("m", w.publish("/pointers/a", "file://"+folder)))
	lock := w.lock(dir)
	if target, err := os.Readlink(filepath.Join(slots(dir), "m")); target != folder {
		t.Errorf("got a link to %q, %v", target, err)
	}
	wantAbsent(t, filepath.Join(w.opts.StoreDir, "v1", "modules", "packages"))
	write(t, folder, says("changed"))
	_, err := w.try(dir, modules.RootOptions{Lock: lock})
	wantMismatch(t, err)
}

func TestTokenGoesToArchiveOnlyOnRequest(t *testing.T) {
	w := newWorld(t)
	w.opts.Dialect, w.opts.Registry = provider.Tofu, nil
	w.opts.Credentials = func(_ context.Context, host provider.Host) (string, error) {
		return "for-" + string(host), nil
	}
	archive := w.publish("/files/a.zip", http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		_, _ = rw.Write(zipOf(t, says(req.Header.Get("Authorization"))))
	}))
	for reply, want := range map[registrytest.ModuleReply]string{
		registrytest.ReplyHeader: "# ", registrytest.ReplyHeaderOK: "# ",
		registrytest.ReplyJSON: "# ", registrytest.ReplyDirect: "# ",
		registrytest.ReplyDirectWithToken: "# Bearer for-registry.opentofu.org",
	} {
		w.registry.MustPublishModule(registrytest.Module{
			Addr: "registry.opentofu.org/acme/net/aws", Version: "1.0.0", Location: archive, Reply: reply,
		})
		dir := w.root(call("m", "acme/net/aws"))
		w.install(dir, modules.RootOptions{})
		wantInstalled(t, dir, "m/main.tf", want)
	}
}
