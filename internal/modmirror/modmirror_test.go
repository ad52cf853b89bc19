package modmirror

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keyOf(t *testing.T, address string) Key {
	t.Helper()
	source, err := modaddr.Parse(address, provider.Terraform)
	must(t, err)
	key, err := KeyOf(source, "")
	must(t, err)
	return key
}

func treeWith(t *testing.T, content string) *modstore.Tree {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(content), 0o644))
	tree, err := modstore.Scan(t.Context(), dir)
	must(t, err)
	return tree
}

func TestKeys(t *testing.T) {
	// The addresses of one group mean one package, and no two groups mean the same.
	groups := [][]string{
		{"acme/net/aws", "registry.terraform.io/ACME/net/aws//sub"},
		{"registry.opentofu.org/acme/net/aws"},
		{
			"github.com/acme/net?ref=v1", "git@github.com:acme/net.git?ref=v1&sshkey=aHVudGVyMg==",
			"git::https://me:hunter2@GitHub.com:443/acme/net.git//sub?depth=1&ref=v1",
			"git::ssh://git@github.com:22/acme/net?ref=v1",
		},
		{"github.com/acme/net", "github.com/acme/net?ref=HEAD"},
		{"git::https://github.com:8443/acme/net"},
		{"https://example.com/a.zip", "https://hunter2@example.com/a.zip?archive=zip&X-Amz-Signature=hunter2"},
		{"https://example.com/get?id=1&archive=zip", "https://example.com/get?archive=zip&token=hunter2&id=1"},
		{"https://example.com/get?id=hunter2&archive=zip"},
		{"oci://example.com/net", "oci://example.com/net//sub?tag=latest"},
		{"oci://example.com/net?tag=v1"},
		{"s3::https://example.com/b/a.zip", "s3::https://example.com/b/a.zip?aws_access_key_secret=hunter2"},
		{"s3::https://example.com/b/a.zip?version=2"},
	}
	seen := map[Key]bool{}
	for _, group := range groups {
		want := keyOf(t, group[0])
		if seen[want] || strings.Contains(fmt.Sprintf("%#v", want), "hunter2") {
			t.Errorf("%s has the key %#v", group[0], want)
		}
		seen[want] = true
		for _, address := range group[1:] {
			if got := keyOf(t, address); got != want {
				t.Errorf("%s has the key %#v, want %#v", address, got, want)
			}
		}
	}
}

func TestFind(t *testing.T) {
	a, b, c := strings.Repeat("a", 40), strings.Repeat("b", 40), strings.Repeat("c", 40)
	var ix Index
	for _, e := range []Entry{
		{Selector: Selector{Ref: "v1"}, Facts: modstore.Facts{Commit: a}, Hash: "h1:a", Archive: "a"},
		{Selector: Selector{Ref: "v1"}, Facts: modstore.Facts{Commit: b}, Hash: "h1:b", Archive: "b"},
		{Selector: Selector{Ref: "v1"}, Facts: modstore.Facts{Commit: c}, Hash: "h1:c", Archive: "c", FromLock: true},
		{Selector: Selector{Query: "q", Checksum: "sum"}, Hash: "h1:d", Archive: "d"},
	} {
		ix = ix.with(e)
	}
	for _, test := range []struct {
		selector Selector
		pin      Pin
		want     string
	}{
		{Selector{Ref: "v1"}, Pin{}, "b"},
		{Selector{Ref: "refs/tags/v1"}, Pin{}, "b"},
		{Selector{Ref: "v1"}, Pin{Commit: a, Hash: "h1:a"}, "a"},
		{Selector{Ref: "v1"}, Pin{Commit: "gone", Hash: "h1:a"}, ""},
		{Selector{Ref: c}, Pin{Commit: a}, "c"},
		{Selector{Ref: a[:7]}, Pin{}, "a"},
		{Selector{Ref: "v2"}, Pin{}, ""},
		{Selector{}, Pin{}, ""},
		{Selector{}, Pin{Hash: "h1:d"}, "d"},
		{Selector{Query: "q"}, Pin{}, "d"},
		{Selector{Query: "q", Checksum: "other"}, Pin{}, ""},
	} {
		if got, _ := ix.Find(test.selector, test.pin); got.Archive != test.want {
			t.Errorf("%+v with %+v found %q, want %q", test.selector, test.pin, got.Archive, test.want)
		}
	}
}

// The sample is of format 1, and must never be written again.
func TestTheSampleOpens(t *testing.T) {
	folder := Folder(filepath.Join("testdata", "v1"))
	key := keyOf(t, "git::https://example.com/acme/net.git?ref=v1.0.0")
	ix, err := folder.Index(t.Context(), key.Source)
	must(t, err)
	e, found := ix.Find(key.Selector, Pin{})
	if !found || ix.Tags()["v1.0.0"] != e.Commit || e.Commit == "" {
		t.Fatalf("the index is %+v", ix)
	}
	must(t, folder.Check(t.Context(), Held{key.Source, e}))
	tree, err := folder.Unpack(t.Context(), key.Source, e, filepath.Join(t.TempDir(), "package"))
	must(t, err)
	if !tree.Has("main.tf") || runtime.GOOS != "windows" && !tree.IsLink("sub/main.tf") {
		t.Errorf("the package has %v", tree.Files())
	}

	// A reader that knows nothing of links gets the content.
	z, err := zip.OpenReader(folder.Path(ArchivePath(key.Source, e)))
	must(t, err)
	defer z.Close()
	if content, err := fs.ReadFile(z, "sub/main.tf"); err != nil || !bytes.HasPrefix(content, []byte("output")) {
		t.Errorf("the link reads as %q, %v", content, err)
	}
}

func TestIndexesAreChecked(t *testing.T) {
	const source = "registry.terraform.io/acme/net/aws"
	good := string(encode(Index{Format: format, Source: source, Entries: []Entry{{
		Facts: modstore.Facts{Subdir: "sub"}, Hash: "h1:a", Archive: strings.Repeat("0", 64) + ".zip", Size: 1,
	}}}))
	for text, want := range map[string]error{
		"\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"):           nil,
		strings.Replace(good, `"format": 1`, `"format": 2`, 1):      errors.ErrUnsupported,
		strings.Replace(good, "acme", "other", 1):                   ErrDamaged,
		strings.Replace(good, `"sub"`, `"../sub"`, 1):               ErrDamaged,
		strings.Replace(good, `"archive": "`, `"archive": "../`, 1): ErrDamaged,
		"<html>": ErrDamaged,
	} {
		if _, err := parseIndex([]byte(text), folderName(source)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v, for %s", err, want, text)
		}
	}
}

func TestNothingIsUnpackedOutsideThePackage(t *testing.T) {
	outside := t.TempDir()
	link := zip.FileHeader{Name: "link", Comment: linkComment + outside}
	for _, headers := range [][]zip.FileHeader{
		{{Name: "../file"}},
		{{Name: filepath.ToSlash(outside) + "/file"}},
		{link, {Name: "link/file"}},
		{link, {Name: "link/"}, {Name: "link/file"}},
		{{Name: ".git/"}, {Name: ".git/config"}},
	} {
		var content bytes.Buffer
		z := zip.NewWriter(&content)
		for _, header := range headers {
			_, err := z.CreateHeader(&header)
			must(t, err)
		}
		must(t, z.Close())
		file := filepath.Join(t.TempDir(), "package.zip")
		must(t, os.WriteFile(file, content.Bytes(), 0o644))
		e := Entry{Archive: fmt.Sprintf("%x.zip", sha256.Sum256(content.Bytes())), Size: int64(content.Len())}
		_, err := unpack(t.Context(), e, file, filepath.Join(outside, "package"))
		_, statErr := os.Lstat(filepath.Join(outside, "file"))
		if err == nil || errors.Is(err, ErrOtherHash) || statErr == nil {
			t.Errorf("%s gave %v", headers[len(headers)-1].Name, err)
		}
		must(t, os.RemoveAll(filepath.Join(outside, "package")))
	}
}

func TestWritersAndPrunersShareAFolder(t *testing.T) {
	const source, writers = "registry.terraform.io/acme/net/aws", 8
	folder := Folder(t.TempDir())
	var group sync.WaitGroup
	for i := range writers {
		tree := treeWith(t, fmt.Sprint("# ", i))
		group.Go(func() {
			_, _, addErr := folder.Add(t.Context(), source, Entry{Selector: Selector{Version: fmt.Sprint(i)}}, tree)
			_, removeErr := folder.Remove(t.Context(), source, func(Entry) bool { return false })
			if err := errors.Join(addErr, removeErr); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	listed, err := folder.List()
	must(t, err)
	if len(listed) != 1 || len(listed[0].Entries) != writers {
		t.Fatalf("the mirror has %+v", listed)
	}
	for _, e := range listed[0].Entries {
		must(t, folder.Check(t.Context(), Held{source, e}))
	}

	// Pruning takes a zip that a killed writer left, and spares an entry that came after the listing.
	leftover := folder.Path(ArchivePath(source, Entry{Archive: strings.Repeat("0", 64) + ".zip"}))
	must(t, os.WriteFile(leftover, nil, 0o644))
	_, _, err = folder.Add(t.Context(), source, Entry{Selector: Selector{Version: "late"}}, treeWith(t, "# late"))
	must(t, err)
	pruned, err := folder.Prune(t.Context(), listed, func(Held) bool { return false }, false)
	must(t, err)
	if left, err := os.ReadDir(filepath.Dir(leftover)); len(pruned) != writers || len(left) != 2 {
		t.Errorf("%d were pruned, and %v is left: %v", len(pruned), left, err)
	}
}
