package modules_test

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

func wantWarning(t *testing.T, result *modules.Result, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(result.Warnings, "\n"), part) {
			t.Errorf("got the warnings %q, want one with %q", result.Warnings, part)
		}
	}
}

func TestOddPackagesBesideRealTools(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		content := files{
			"main.tf": "", "NOTES.md": "A", "notes.md": "a", "BUILD": "B", "build/x": "b", "a:b": "", "aux.txt": "",
			"unused/out.tf": linkTo + filepath.Join(w.home, "cert.pem"),
		}
		pipe := tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}
		odd := tgzOf(t, files{"/main.tf": "", "a\nb": "", "in": linkTo + "main.tf"}, pipe)
		dir := w.root(call("git", w.repo("a", content).file), call("odd", w.publish("/files/odd.tgz", odd)),
			call("zip", w.publish("/files/a.zip", zipOf(t, content))),
			call("tar", w.publish("/files/a.tgz", tgzOf(t, content))))
		w.command(dir, tool, "get")
		for _, dir := range []string{dir, w.root(installed(t, dir, "../../main.tf"))} { // The second uses the store.
			result := w.install(dir, modules.RootOptions{Record: true})
			wantWarning(t, result, `"a\nb", "pipe"`, `real tools: "in"`,
				`"BUILD", "NOTES.md", "a:b", "aux.txt", "build", "notes.md"`)
			for _, key := range []string{"git", "zip", "tar"} {
				wantWarning(t, result, key+`: left out each link`, `"unused/out.tf"`)
				wantAbsent(t, filepath.Join(slots(dir), key, "unused", "out.tf"))
				wantInstalled(t, dir, key+"/NOTES.md", "A")
				wantInstalled(t, dir, key+"/notes.md", "a")
				wantInstalled(t, dir, key+"/build/x", "b")
				if result.Lock.Calls[key].Hash != result.Lock.Calls["git"].Hash {
					t.Errorf("%s has another hash than the same files in git", key)
				}
			}
		}
	})
}

func TestPaddedTarballsBesideRealTools(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		var calls []string
		for _, format := range []string{"tgz", "tbz2", "txz"} {
			data := archives(t)[format]
			for _, zeros := range []int{1, 10240 - len(data)} {
				name := fmt.Sprint(format, zeros)
				url := w.publish("/files/"+name+"."+format, slices.Concat(data, make([]byte, zeros)))
				calls = append(calls, call(name, url))
			}
		}
		accepted := calls
		if w.opts.Dialect == provider.Tofu {
			accepted = calls[:2] // Its bzip2 reader refuses padding.
		}
		w.command(w.root(accepted...), tool, "get")
		for key, entry := range w.lock(w.root(calls...)).Calls {
			if entry.Hash != h1(t, says("a")) {
				t.Errorf("%s: got %+v", key, entry)
			}
		}
	})
}

func TestAddedFiles(t *testing.T) {
	w := newWorld(t)
	w.opts.StoreDir = ""
	w.release("acme/net/aws", "1.0.0", says("one"))
	dir := w.root(call("m", "acme/net/aws"))
	locked := modules.RootOptions{Lock: w.lock(dir)}
	write(t, slots(dir), files{"m/function.zip": "z", "m/.DS_Store": "", "m/._main.tf": "", "m/builds/a.json": ""})
	w.requests()
	wantWarning(t, w.install(dir, locked), "function.zip")
	if n := w.requests(); n != 0 {
		t.Errorf("%d requests", n)
	}
	must(t, os.Remove(filepath.Join(slots(dir), ".tfdeps-receipts.json")))
	wantWarning(t, w.install(dir, locked), "function.zip")
	wantInstalled(t, dir, "m/function.zip", "z")

	_, err := w.try(dir, modules.RootOptions{Lock: locked.Lock, NoWrite: true, Confirm: true})
	wantMismatch(t, err)
	for name, text := range (files{"a.tf": "", "b/a.tf.json": "", "a.tofu": "", "a.tftest.hcl": "", "l": linkTo + "."}) {
		write(t, slots(dir), files{"m/" + name: text})
		_, err = w.try(dir, locked)
		wantMismatch(t, err)
		must(t, os.Remove(filepath.Join(slots(dir), "m", name)))
	}

	w.release("acme/net/aws", "2.0.0", says("two"))
	wantWarning(t, w.install(dir, modules.RootOptions{Lock: locked.Lock, Upgrade: true}), ".tfdeps-replaced")
	wantInstalled(t, dir, "m/main.tf", "# two")
}

func TestFilesThatGitConvertedAreReplaced(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		r := w.repo("a", files{
			".gitattributes": "*.txt ident eol=crlf\n*.ps1 working-tree-encoding=UTF-16LE\n",
			"main.tf":        "", "a.txt": "$Id$\n", "a.ps1": "a\x00\n\x00",
		})
		locked := modules.RootOptions{Lock: w.lock(w.root(call("m", r.file)))}
		dir := w.root(call("m", r.file))
		w.command(dir, tool, "get")
		w.install(dir, locked)
		wantInstalled(t, dir, "m/a.txt", "$Id$\n")
		write(t, slots(dir), files{"m/a.txt": "$Id: " + r.first + " $\n"}) // That is not the file's ID.
		_, err := w.try(dir, locked)
		wantMismatch(t, err)
	})
}

func TestSettingsForSubmodulesChangeNoHash(t *testing.T) {
	w := newWorld(t)
	w.opts.StoreDir = ""
	inner, outer := w.repo("inner", says("inner")), w.repo("outer", says("outer"))
	outer.git("submodule", "add", strings.TrimPrefix(inner.url, "git::"), "sub")
	outer.commit(nil)
	calls := call("m", outer.url)
	first := w.root(calls)
	lock := w.lock(first)
	w.gitConfig("submodule.sub.update", "none")
	w.gitConfig("submodule.sub.active", "false")
	entry := w.lock(w.root(calls)).Calls["m"]
	if entry != lock.Calls["m"] {
		t.Errorf("got %+v, want %+v", entry, lock.Calls["m"])
	}

	// An older release locked the package without the submodule.
	entry.Hash = h1(t, files{"main.tf": "# outer", ".gitmodules": installed(t, first, "m/.gitmodules")})
	lock.Calls["m"] = entry
	w.install(w.root(calls), modules.RootOptions{Lock: lock, ReadOnly: true})

	must(t, os.RemoveAll(inner.dir))
	wantWarning(t, w.install(w.root(calls), modules.RootOptions{}), "left empty")
	_, err := w.try(w.root(calls), modules.RootOptions{Record: true})
	wantError(t, err, "could not be fetched")
}

func TestGitLFS(t *testing.T) {
	realtools.System(t, "git-lfs")
	w := newWorld(t)
	w.opts.Env = append(w.opts.Env, "GIT_CONFIG_NOSYSTEM=1")
	content := files{".gitattributes": "*.bin filter=lfs -text\n", "main.tf": "", "a.bin": "large"}
	r := w.repo("a", says("a"))
	r.git("lfs", "install", "--local", "--skip-repo")
	r.commit(content)
	dir := w.root(call("m", r.file))
	result := w.install(dir, modules.RootOptions{Record: true})
	wantWarning(t, result, "Git LFS", "a.bin")
	if got := result.Lock.Calls["m"].Hash; got != h1(t, content) {
		t.Errorf("locked %s, which is not the hash of the real files", got)
	}
	wantAbsent(t, filepath.Join(w.opts.StoreDir, "v1", "modules", "packages"))
	locked := modules.RootOptions{Lock: result.Lock, ReadOnly: true}
	wantWarning(t, w.install(dir, locked), "Git LFS")

	// An older release locked the pointers.
	older := w.lock(dir)
	entry := older.Calls["m"]
	entry.Hash = h1(t, files{
		".gitattributes": content[".gitattributes"], "main.tf": "", "a.bin": installed(t, dir, "m/a.bin"),
	})
	older.Calls["m"] = entry
	w.install(w.root(call("m", r.file)), modules.RootOptions{Lock: older, ReadOnly: true})

	r.git("lfs", "install", "--skip-repo")
	w.install(dir, locked)
	wantInstalled(t, dir, "m/a.bin", "large")
}

func TestOlderLocksHaveOutwardLinksAsFiles(t *testing.T) {
	w := newWorld(t)
	content := files{"main.tf": "", "a/out": linkTo + "/nowhere"}
	for url, text := range map[string]string{
		w.publish("/files/a.zip", zipOf(t, content)): "/nowhere",
		w.publish("/files/a.tgz", tgzOf(t, content)): "",
	} {
		lock := w.lock(w.root(call("m", url)))
		entry := lock.Calls["m"]
		entry.Hash = h1(t, files{"main.tf": "", "a/out": text})
		lock.Calls["m"] = entry
		dir := w.root(call("m", url))
		wantWarning(t, w.install(dir, modules.RootOptions{Lock: lock, ReadOnly: true}), "became a file")
		wantInstalled(t, dir, "m/a/out", text)

		entry.Hash = h1(t, files{"main.tf": "", "a/out": "other"})
		lock.Calls["m"] = entry
		_, err := w.try(w.root(call("m", url)), modules.RootOptions{Lock: lock, ReadOnly: true})
		wantMismatch(t, err)
	}
}

func TestLinksInTheZipOfAFetcher(t *testing.T) {
	w := newWorld(t)
	data := zipOf(t, files{"main.tf": "", "in": linkTo + "main.tf", "out": linkTo + "/nowhere"})
	fetch := func(ctx context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
		must(t, os.WriteFile(req.KeepZip, data, 0o666))
		return modules.FetchResult{}, unzip.Extract(ctx, req.KeepZip, req.Dir)
	}
	w.opts.Fetchers = map[string]modules.Fetcher{"oci": modules.FetcherFunc(fetch)}
	dir := w.root(call("m", "oci://r.example/m"))
	wantWarning(t, w.install(dir, modules.RootOptions{}), `real tools: "in"`, `inside the package: "out"`)
	wantAbsent(t, filepath.Join(slots(dir), "m", "out"))
}

func TestChecksumFromAList(t *testing.T) {
	w := newWorld(t)
	data := zipOf(t, says("a"))
	url := w.publish("/files/a.zip", data)
	sum, other := fmt.Sprintf("%x", sha256.Sum256(data)), strings.Repeat("0", 64)
	for i, c := range []struct{ list, problem string }{
		{other + "  aa.zip\r\n\r\n" + sum + " *./a.zip\r\n", ""},
		{"SHA256 (a.zip) = " + sum, ""},
		{sum + "\n", ""},
		{other + "  a.zip", "the archive's checksum is"},
		{sum + "  b.zip", "has none for"},
	} {
		list := w.publish(fmt.Sprint("/files/sums", i), []byte(c.list))
		_, err := w.try(w.root(call("m", url+"?checksum=file:"+list)), modules.RootOptions{})
		if c.problem == "" {
			must(t, err)
		} else {
			wantError(t, err, c.problem)
		}
	}
}
