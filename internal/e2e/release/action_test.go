//go:build unix

package release_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

const (
	linuxArchive = "tfdeps_1.2.3_linux_amd64.tar.gz"
	checksumList = "tfdeps_1.2.3_checksums.txt"
	fakePrograms = "internal/e2e/release/testdata/bin"
)

// A release holds the content of each published file, by name.
type release map[string]string

func (r release) sum(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(r[name]))) }

// with returns a copy in which one file has other content. Empty content stands for a missing file.
func (r release) with(name, content string) release {
	changed := maps.Clone(r)
	changed[name] = content
	return changed
}

// packRelease has the real GoReleaser make release 1.2.3 from the project's .goreleaser.yaml.
func packRelease(t *testing.T) release {
	goreleaser := realtools.ReleaseTool(t, "goreleaser")
	m := e2e.NewMachine(t, e2e.Options{})
	m.Write("cmd/tfdeps/main.go", "package main\n\nfunc main() {}\n")
	m.Write(".gitignore", m.Read(inCheckout(t, ".gitignore")))
	commitCopies(&m, ".goreleaser.yaml")
	m.Git("tag", "v1.2.3")
	m.Git("remote", "add", "origin", "https://github.com/tfdeps/tfdeps.git")
	m.PrependPath(inCheckout(t, fakePrograms))
	m.Export("BUILT_COMMAND", e2e.Tfdeps(t))
	m.Export("GORELEASER", goreleaser)
	m.Script(0, `"$GORELEASER" release --skip=publish,announce`)

	paths, err := filepath.Glob(m.Path("dist/tfdeps_1.2.3_*"))
	m.Must(err)
	files := release{}
	for _, path := range paths {
		files[filepath.Base(path)] = m.Read(path)
	}
	return files
}

// inputs are what a workflow gives the action.
type inputs map[string]string

// A runner is a machine with the variables and files that GitHub gives to a step.
type runner struct {
	e2e.Machine
	downloadURL string
}

// newRunner returns a Linux runner, and serves the release to it. As on GitHub, each download is redirected.
func newRunner(t *testing.T, files release) *runner {
	realtools.System(t, "curl")
	mux := http.NewServeMux()
	mux.HandleFunc("/releases/v1.2.3/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/assets/"+r.PathValue("name"), http.StatusFound)
	})
	mux.HandleFunc("/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		content := files[r.PathValue("name")]
		if content == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, content)
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)

	r := &runner{e2e.NewMachine(t, e2e.Options{DirName: "a runner"}), server.URL + "/releases"}
	r.Must(os.Mkdir(r.Path("temp"), 0o755))
	r.Export("CURL_CA_BUNDLE", r.CertFile())
	r.Export("RUNNER_OS", "Linux")
	r.Export("RUNNER_ARCH", "X64")
	r.Export("RUNNER_TEMP", r.Path("temp"))
	r.Export("GITHUB_ACTION_PATH", realtools.ModuleRoot(t))
	for _, name := range []string{"GITHUB_PATH", "GITHUB_ENV", "GITHUB_OUTPUT"} {
		r.Write(name, "")
		r.Export(name, r.Path(name))
	}
	return r
}

// install runs the first step of action.yml as GitHub would, and checks its exit status and output.
func (r *runner) install(given inputs, wantStatus int, wants ...string) {
	r.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Env map[string]string
				Run string
			}
		}
	}
	r.Must(yaml.Unmarshal([]byte(r.Read(inCheckout(r.T, "action.yml"))), &action))
	values := inputs{}
	for name, input := range action.Inputs {
		values[name] = input.Default
	}
	values["version"] = "1.2.3"
	values["download-url"] = r.downloadURL
	maps.Copy(values, given)

	step := action.Runs.Steps[0]
	if strings.Contains(step.Run, "${{") {
		r.Fatalf("the step's command has an expression, whose value would be run as code: %s", step.Run)
	}
	for variable, expression := range step.Env {
		name := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
		if _, declared := action.Inputs[name]; !declared {
			r.Fatalf("%s is set to %s, which is not an input", variable, expression)
		}
		r.Export(variable, values[name])
	}
	r.Script(wantStatus, step.Run, wants...)
}

// refuses checks that the action fails with a message, and leaves nothing behind.
func (r *runner) refuses(given inputs, message string) {
	r.Helper()
	r.install(given, 1, message)
	if left := r.Script(0, "ls -A temp; cat GITHUB_PATH GITHUB_ENV GITHUB_OUTPUT"); left != "" {
		r.Errorf("the failed action left %q", left)
	}
}

// nextStep gives later commands the PATH and the variables that the action asked for.
func (r *runner) nextStep() {
	for line := range strings.Lines(r.Read("GITHUB_PATH")) {
		r.PrependPath(strings.TrimSuffix(line, "\n"))
	}
	for line := range strings.Lines(r.Read("GITHUB_ENV")) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		r.Export(name, value)
	}
}

func TestAction(t *testing.T) {
	t.Parallel()
	files := packRelease(t)
	for name, test := range map[string]func(*testing.T, release){
		"platforms":     testPlatforms,
		"later steps":   testLaterSteps,
		"untidy text":   testUntidyText,
		"bad inputs":    testBadInputs,
		"bad downloads": testBadDownloads,
	} {
		t.Run(name, func(t *testing.T) { test(t, files) })
	}
}

func testPlatforms(t *testing.T, files release) {
	realtools.System(t, "unzip")
	for runnerOS, goos := range map[string]string{"Linux": "linux", "macOS": "darwin", "Windows": "windows"} {
		for runnerArch, goarch := range map[string]string{"X64": "amd64", "ARM64": "arm64"} {
			r := newRunner(t, files)
			r.Export("RUNNER_OS", runnerOS)
			r.Export("RUNNER_ARCH", runnerArch)
			wants := []string{"path=" + r.Path("temp"), "/bin/tfdeps\n"}
			if goos == "windows" {
				temp := "D:" + strings.ReplaceAll(r.Path("temp"), "/", `\`)
				r.PrependPath(inCheckout(t, fakePrograms))
				r.Export("RUNNER_TEMP", temp)
				wants = []string{"path=" + temp, `\bin\tfdeps.exe`, "store=" + temp}
			}
			r.install(nil, 0, "built for "+goos+"_"+goarch)
			r.Script(0, "cat GITHUB_OUTPUT", wants...)
		}
	}

	r := newRunner(t, files)
	r.Export("RUNNER_ARCH", "X86")
	r.refuses(nil, "X64 or ARM64")
}

func testLaterSteps(t *testing.T, files release) {
	r := newRunner(t, files)
	r.install(nil, 0)
	r.nextStep()
	r.Script(0, "tfdeps cache info", "built for linux_amd64", r.Path("temp/tfdeps-store"))
	r.Script(1, "grep links GITHUB_PATH")

	r = newRunner(t, files)
	r.Export("TFDEPS_CACHE_DIR", r.Path("own store"))
	r.install(inputs{"stand-in": "True"}, 0)
	r.nextStep()
	r.Script(0, "cat GITHUB_OUTPUT", "store="+r.Path("own store")+"\n")
	r.Script(0, "command -v terraform; command -v tofu", "/links/terraform", "/links/tofu")
	r.Export("TFDEPS_TOFU", realtools.Path(t, "tofu"))
	r.Script(0, "tofu version", "OpenTofu v")

	r = newRunner(t, files)
	r.install(inputs{"cache": "false"}, 0)
	r.Script(1, "grep -e ^store= -e ^TFDEPS_CACHE_DIR= GITHUB_OUTPUT GITHUB_ENV")
}

func testUntidyText(t *testing.T, files release) {
	sum := files.sum(linuxArchive)
	for _, given := range []inputs{
		{"version": "v1.2.3"},
		{"version": "\ufeff V1.2.3\r\n"},
		{"checksum": sum},
		{"checksum": files.sum(checksumList) + "\r\n\r\nSHA256:" + strings.ToUpper(sum) + "\n"},
	} {
		newRunner(t, files).install(given, 0, "built for linux_amd64")
	}
	list := "\ufeff" + strings.ToUpper(sum) + " *" + linuxArchive + "\r\n\r\n"
	newRunner(t, files.with(checksumList, list)).install(nil, 0, "built for linux_amd64")
}

func testBadInputs(t *testing.T, files release) {
	r := newRunner(t, files)
	for _, version := range []string{"", "latest", "1.2", "~> 1.2.3", "1.2.3/..", "1.2.3\n1.2.4", "$(echo 1.2.3)"} {
		r.refuses(inputs{"version": version}, "must name one release")
	}
	sum := files.sum(linuxArchive)
	for _, checksum := range []string{sum[1:], sum + "0", "*", "sha256:"} {
		r.refuses(inputs{"checksum": checksum}, "64 hex digits")
	}
	r.refuses(inputs{"stand-in": "yes"}, "stand-in must be true or false")
	r.refuses(inputs{"cache": "0"}, "cache must be true or false")
	r.refuses(inputs{"download-url": strings.Replace(r.downloadURL, "https", "http", 1)}, "must begin with https://")
	r.Export("TFDEPS_CACHE_DIR", "store\nOTHER=1")
	r.refuses(nil, "line break")
}

func testBadDownloads(t *testing.T, files release) {
	r := newRunner(t, files)
	r.refuses(inputs{"version": "9.9.9-rc.1"}, "release v9.9.9-rc.1 is published")

	newRunner(t, files.with(linuxArchive, "")).refuses(nil, linuxArchive+" could not be downloaded")
	newRunner(t, files.with(checksumList, "")).refuses(nil, checksumList+" could not be downloaded")

	otherName := strings.Replace(files[checksumList], linuxArchive, linuxArchive+".sbom", 1)
	newRunner(t, files.with(checksumList, otherName)).refuses(nil, "has no checksum for "+linuxArchive)

	swapped := files.with(linuxArchive, files["tfdeps_1.2.3_darwin_arm64.tar.gz"])
	newRunner(t, swapped).refuses(nil, "not the one in "+checksumList)

	// When the list is replaced along with the archive, only the workflow's own checksum can tell.
	swapped = swapped.with(checksumList, swapped.sum(linuxArchive)+"  "+linuxArchive+"\n")
	newRunner(t, swapped).refuses(inputs{"checksum": files.sum(linuxArchive)}, "the input checksum does not list")

	junk := files.with(linuxArchive, "not an archive")
	junk = junk.with(checksumList, junk.sum(linuxArchive)+"  "+linuxArchive+"\n")
	newRunner(t, junk).refuses(nil, "could not be unpacked")
}
