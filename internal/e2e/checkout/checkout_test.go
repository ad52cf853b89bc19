//go:build unix

package checkout

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const secret = "s3cr3t"

func TestMain(m *testing.M) { e2e.Main(m) }

// A world is a machine whose working folder is a repository, with a root that needs one provider.
type world struct{ e2e.Machine }

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{e2e.NewMachine(t, e2e.Options{Dialect: provider.Tofu})}
	w.Registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/widget", Version: "1.0.0"})
	w.Write("main.tf", e2e.Requiring("acme/widget"))
	w.Git("init", "--quiet", "--initial-branch=main")
	return w
}

// link makes name a link to a path that is relative to the working folder.
func (w *world) link(name, target string) {
	w.Remove(name)
	w.Must(os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	w.Must(os.Symlink(w.Path(target), w.Path(name)))
}

// callModule calls a module "net" from an archive outside the checkout.
func (w *world) callModule() {
	w.Write("../package/main.tf", "# net\n")
	w.Script(0, "tar -C ../package -czf ../net.tar.gz main.tf")
	w.Write("net.tf", e2e.Calling("net", w.Path("../net.tar.gz")))
}

// keepsSecret runs commands, and checks that neither their output nor a request has the secret.
func (w *world) keepsSecret(commands ...string) {
	w.Helper()
	for _, command := range commands {
		stdout, stderr, _ := w.Shell("tfdeps " + command)
		if all := stdout + stderr + fmt.Sprint(w.Registry.Requests()); strings.Contains(all, secret) {
			w.Errorf("%s gives the secret away:\n%s", command, all)
		}
	}
}

// plantRepository makes dir look like a bare repository that runs a command to get any object that it lacks.
func (w *world) plantRepository(dir string) (marker string) {
	marker = w.Path("../ran")
	missing := strings.Repeat("1", 40) + "\n"
	e2e.WriteFiles(w, w.Path(dir), map[string]string{
		"HEAD": "ref: refs/heads/main\n", "refs/heads/main": missing, "objects/keep": "",
		"config": "[core]\nrepositoryformatversion = 1\n[extensions]\npartialClone = origin\n" +
			"[remote \"origin\"]\nurl = .\npromisor = true\nuploadpack = \"touch " + marker + "; false\"\n",
	})
	return marker
}

func TestGitUsesOnlyTheUsersRepository(t *testing.T) {
	w := newWorld(t)
	w.Write("prod/main.tf", e2e.Requiring("acme/widget"))
	w.Commit("first")
	marker := w.plantRepository("prod")
	w.Script(0, "tfdeps -chdir=prod lock")
	w.Script(0, "tfdeps -chdir=prod diff -git=main", "added at 1.0.0")
	w.Script(0, "cd prod && tfdeps roots -changed=main")

	w.Export("GIT_NO_LAZY_FETCH", "0")
	w.Write("call.tf", e2e.Calling("m", "git::file://"+w.Path("prod")))
	w.Script(1, "tfdeps get")

	w.Remove(".git")
	w.Script(1, "tfdeps -chdir=prod diff -git=main", "not a git repository")
	w.Script(1, "cd prod && tfdeps roots -changed=main", "not a git repository")
	if _, err := os.Stat(marker); err == nil {
		t.Error("git ran the command in the checkout's config")
	}
}

func TestNothingForeignIsReplaced(t *testing.T) {
	slot := "registry.opentofu.org/acme/widget/1.0.0/" + provider.CurrentPlatform().String()
	for name, c := range map[string]struct{ link, precious, command string }{
		"modules":          {".terraform/modules", "net/notes", "init"},
		"a file":           {".terraform/modules", "net", "get"},
		"modules.json":     {".terraform/modules", "modules.json", "get"},
		"data folder":      {".terraform", "modules/net/notes", "init -upgrade"},
		"providers":        {".terraform/providers", slot + "/notes", "init"},
		"provider's slot":  {".terraform", "providers/" + slot + "/notes", "init"},
		"provider's build": {".terraform/providers", slot + "/terraform-provider-widget", "init"},
		"mirror":           {"out/registry.opentofu.org/acme/widget", "index.json", "mirror out"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.callModule()
			const content = `{"mine": true}`
			w.Write("../elsewhere/"+c.precious, content)
			w.link(c.link, "../elsewhere")
			w.Script(1, "tfdeps "+c.command, "is behind the link")
			if got := w.Read("../elsewhere/" + c.precious); got != content {
				t.Errorf("the file now holds %q", got)
			}
		})
	}
}

func TestLocalCallDoesNotVouchForAFolder(t *testing.T) {
	w := newWorld(t)
	w.Write("../elsewhere/net/notes", "mine")
	w.link(".terraform/modules", "../elsewhere")
	w.Write("net.tf", e2e.Calling("net", "./.terraform/modules/net"))
	w.Script(0, "tfdeps get")
	w.callModule()
	w.Script(1, "tfdeps get", "is behind the link")
	w.Read("../elsewhere/net/notes")
}

func TestDataFolderOnAnotherDisk(t *testing.T) {
	w := newWorld(t)
	w.callModule()
	w.Write("../disk/environment", "staging")
	w.link(".terraform", "../disk")
	w.Script(0, "tfdeps init && rm .terraform.lock.hcl && tfdeps init")
	w.Write("../package/main.tf", "# newer\n")
	w.Script(0, "tar -C ../package -czf ../net.tar.gz main.tf && tfdeps init -upgrade && tfdeps providers")
	w.Script(0, "cat ../disk/modules/net/main.tf", "newer")
}

func TestLockOutsideTheRepositoryIsNotWritten(t *testing.T) {
	w := newWorld(t)
	other := "provider \"example.com/" + secret + "/x\" {\n  version = \"1.0.0\"\n}\n"
	w.Write("../other.lock.hcl", other)
	w.link(lockfile.Name, "../other.lock.hcl")
	w.keepsSecret("audit", "diff /dev/null .", "outdated")
	w.Script(0, "tfdeps init")
	if got := w.Read("../other.lock.hcl"); got != other {
		t.Errorf("the other lock now holds %q", got)
	}
}

func TestPruneLeavesWhatIsNoPackage(t *testing.T) {
	w := newWorld(t)
	const notes = "out/example.com/a/b/1.0.0/linux_amd64/notes"
	w.Write(notes, "mine")
	w.Script(0, "tfdeps lock && tfdeps mirror -prune out")
	w.Read(notes)
}

// filesRead are those that a root reads, each with content that an error would quote.
var filesRead = map[string]string{
	".terraform/environment":          "token = " + secret,
	".terraform/modules/modules.json": `{"Modules": [{"Key": "` + secret + `"}, {"Key": "` + secret + `"}]}`,
	".tfdeps.hcl":                     secret + " = 1",
	".tool-versions":                  "terraform " + secret,
	lockfile.Name:                     secret + " = 1",
	lockfile.ModulesName:              "format_version = 1\n" + secret + " = 1",
	"extra.tf":                        e2e.Requiring("a/b/c/d/" + secret),
	"tests/a.tftest.hcl":              "run \"r\" {\n" + e2e.Calling("x", secret) + secret + " {\n",
	"terraform.tfvars":                "dir = \"./" + secret + "\"",
	"terraform.tfstate":               `{"version": 4, "resources": [{"provider": "` + secret + `"}]}`,
}

func (w *world) useVariable() {
	w.Write("m/main.tf", "")
	w.Write("call.tf", "variable \"dir\" { default = \"./m\" }\nmodule \"m\" { source = var.dir }\n")
}

func TestLinkedFilesAreNotQuoted(t *testing.T) {
	t.Parallel()
	for name, content := range filesRead {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.useVariable()
			w.Write("../private", content)
			w.link(name, "../private")
			commands := []string{"audit", "audit -json", "providers", "diff /dev/null .", "lock -check", "init"}
			w.keepsSecret(commands...)
			w.Remove(".git")
			w.link(name, "../private")
			w.keepsSecret(commands...)
		})
	}
}

func TestPipesAreRefused(t *testing.T) {
	t.Parallel()
	for name := range filesRead {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.useVariable()
			w.Must(os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
			w.Must(syscall.Mkfifo(w.Path(name), 0o644))
			if name == ".tool-versions" { // It is only a hint.
				w.Script(0, "tfdeps init")
				return
			}
			w.Script(1, "tfdeps init", filepath.Base(name))
			if _, _, status := w.Shell("tfdeps audit"); status == 0 {
				t.Error("the audit passed")
			}
		})
	}
}

func TestNamedFileMayBeAPipe(t *testing.T) {
	w := newWorld(t)
	w.useVariable()
	w.Script(1, `echo 'dir = "./piped"' | tfdeps providers -var-file=/dev/stdin`, "./piped")
	w.link("prod.tfvars", "/dev/zero")
	w.Script(1, "tfdeps get -var-file=prod.tfvars", "not a regular file")
}

func TestReportsReadNothingOutside(t *testing.T) {
	t.Parallel()
	for _, call := range []string{
		`file("~/token")`, `file("../token")`, `file("link")`, `file(".git/token")`, `try(file("../token"), "x")`,
		`templatefile("../token", {})`, `filemd5("../token")`, `fileexists("../token")`,
		`join("", fileset("..", "s3*"))`, `join("", fileset(".", "up/s3*"))`,
	} {
		t.Run(call, func(t *testing.T) {
			w := newWorld(t)
			e2e.WriteFiles(w, w.Home, map[string]string{"token": secret, secret: "", "work/.git/token": secret})
			w.link("link", "../token")
			w.link("up", "..")
			w.Write("call.tf", fmt.Sprintf("module \"m\" { source = \"%s/${%s}.zip\" }\n", w.Registry.URL(), call))
			w.Script(1, "tfdeps audit", "leads out of the checkout")
			w.keepsSecret("audit -fresh", "diff -verify /dev/null .", "providers", "why acme/widget", "outdated", "lock -check")

			w.Write("call.tf", fmt.Sprintf("module \"m\" { source = \"./${%s}\" }\n", call))
			w.Script(1, "tfdeps init", "are not shown")
			w.keepsSecret("init")
		})
	}
}

func TestReportsReadTheWholeCheckout(t *testing.T) {
	w := newWorld(t)
	w.Write("source.txt", "../m")
	w.Write("m/main.tf", "")
	w.Write("prod/call.tf", `module "m" { source = length(fileset("..", "**")) > 0 ? file("../source.txt") : "" }`)
	w.link("prod/main.tf", "main.tf")
	w.Script(0, "cd prod && tfdeps providers", "module.m", "acme/widget")
}

func TestNamesStayText(t *testing.T) {
	w := newWorld(t)
	const name = "a\x1b[2J\nFORGED"
	quoted := `a\u001b[2J\nFORGED`
	e2e.WriteFiles(w, w.Dir, map[string]string{
		"good" + name + "/main.tf":             e2e.Requiring("acme/widget"),
		"good" + name + "/" + name + ".tf":     "provider \"widget\" { version = \"1.0.0\" }\n",
		"lock" + name + "/main.tf":             "",
		"lock" + name + "/" + lockfile.Name:    "{",
		"team" + name + "/main.tf":             "",
		"team" + name + "/.tfdeps.hcl/x":       "",
		"only" + name + "/" + lockfile.Name:    "",
		"data" + name + "/main.tf":             e2e.Requiring("acme/widget"),
		"data" + name + "/.terraform":          "",
		"file/" + name + ".tf":                 "{",
		"call/main.tf":                         `module "m" { source = "./` + quoted + `" }`,
		"folder/main.tf":                       `module "m" { source = "/` + quoted + `" }`,
		"read/main.tf":                         `module "m" { source = file("` + quoted + `") }`,
		"state/main.tf":                        "terraform {\n backend \"" + quoted + "\" {}\n}",
		"tested/main.tf":                       "",
		"tested/tests/" + name + ".tftest.hcl": "run \"r\" {\n module {\n source = \"acme/none/aws\"\n}\n}\n",
	})
	w.Must(os.Mkdir(w.Path("../empty"), 0o755))
	for _, command := range []string{
		"init -recursive", "init -recursive -verbose", "audit -recursive", "lock -recursive", "providers -recursive",
		"outdated -recursive", "why -recursive acme/widget", "roots", "mirror -recursive ../out",
		"diff -recursive ../empty .", "diff -recursive -verify -markdown ../empty .", "-chdir=$(echo only*) init",
	} {
		stdout, stderr, _ := w.Shell("IFS=; tfdeps " + command)
		all := stdout + stderr
		if !strings.Contains(all, `\nFORGED`) || strings.Contains(all, "\nFORGED") || strings.Contains(all, "\x1b") {
			t.Errorf("%s does not show the name as text:\n%s", command, all)
		}
	}
}

func TestSilentServerOfAPartialClone(t *testing.T) {
	t.Parallel()
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = mute.Close() })
	stalling := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(reply).Flush()
		<-request.Context().Done()
	}))
	t.Cleanup(stalling.Close)

	for name, url := range map[string]string{
		"no HTTP reply": "http://" + mute.Addr().String(),
		"no HTTP body":  stalling.URL,
		"no git reply":  "git://" + mute.Addr().String(),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Write(lockfile.Name, "# the first lock\n")
			w.Commit("first")
			w.Script(0, "rm -f .git/objects/$(git rev-parse HEAD:"+lockfile.Name+" | sed 's|..|&/|')")
			w.Git("config", "remote.origin.url", url+"/a")
			w.Git("config", "remote.origin.promisor", "true")
			w.Export("GIT_NO_LAZY_FETCH", "0")
			w.Export("GIT_ALLOW_PROTOCOL", "http:git")
			w.Export("TF_REGISTRY_CLIENT_TIMEOUT", "1")
			w.Script(1, "tfdeps diff -git=main", "TF_REGISTRY_CLIENT_TIMEOUT")
		})
	}
}

func TestSharedConfigurationOutsideARepository(t *testing.T) {
	w := newWorld(t)
	w.Remove(".git")
	w.link("prod/main.tf", "main.tf")
	w.Script(0, "cd prod && tfdeps lock && tfdeps lock -check && tfdeps providers", "acme/widget")

	w.Write("private", secret)
	w.link("middle.tf", "private")
	w.link("prod/extra.tf", "middle.tf")
	w.Script(1, "cd prod && tfdeps providers", "leads out of the checkout", "-chdir")
}
