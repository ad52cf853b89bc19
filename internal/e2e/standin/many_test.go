//go:build unix

package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// roots replaces the root module by several, each with an http backend.
func (m *machine) roots(names ...string) {
	for _, name := range names {
		m.httpBackend("")
		m.Write(name+"/backend.tf", m.Read("backend.tf"))
		m.Write(name+"/main.tf", m.Read("main.tf"))
	}
	m.Remove("main.tf", "backend.tf")
}

func TestManyRoots(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		plain := w.plain()
		plain.ok("init")

		m := w.standIn()
		m.roots("a", "b", "envs/c")
		command := "tfdeps -recursive " + w.dialect.String() + " init -input=false"
		m.Registry.ResetRequests()
		lacks(t, m.Script(0, command), "\x1b", `\x1b`)
		equal(t, "downloads", m.Registry.Requests().Count(registrytest.KindArchive), 2)
		equal(t, "what the real tool asked for", m.askedByRealTool(), nil)
		for _, dir := range []string{"a/", "b/", "envs/c/"} {
			equal(t, dir+lockName, m.Read(dir+lockName), plain.lock())
			contains(t, m.Read(dir+".terraform/terraform.tfstate"), `"http"`)
		}

		// One root's failure is shown in the real tool's words, and does not stop the others.
		m.Script(0, "rm -rf */.terraform")
		m.Write("a/version.tf", `terraform { required_version = "< 1.0" }`)
		m.Script(1, command, "Core version")
		equal(t, "b is ready", m.exists("b/.terraform/terraform.tfstate"), true)
	})
}

func TestTheManualsRecipeForCI(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", "standing-in.md"))
	e2e.Check(t, err)
	_, recipe, _ := strings.Cut(string(page), "## In CI\n")
	_, recipe, _ = strings.Cut(recipe, "```sh\n")
	recipe, _, _ = strings.Cut(recipe, "```")

	with(t, current, func(t *testing.T, w *world) {
		m := w.standIn()
		m.roots("touched", "untouched")
		m.Script(0, "tfdeps lock -recursive -dialect="+w.dialect.String())
		m.Commit("start")
		m.Git("update-ref", "refs/remotes/origin/main", "HEAD")
		m.Write("touched/more.tf", "")
		m.Script(0, strings.ReplaceAll(recipe, " terraform ", " "+w.dialect.String()+" "))
		equal(t, "touched is ready", m.exists("touched/.terraform/terraform.tfstate"), true)
		equal(t, "untouched is ready", m.exists("untouched/.terraform"), false)
	})
}

func TestManyRootsRunSideBySideWithTheirOutputKeptTogether(t *testing.T) {
	// Each step goes on only when both have begun.
	m := fake(t, `
name=$(basename "$(pwd)")
echo "$name begins"
touch ~/$name.began
for _ in $(seq 1200); do [ -e ~/a.began ] && [ -e ~/b.began ] && echo "$name ends" >&2 && exit; sleep 0.05; done
exit 1`)
	m.roots("a", "b")
	words := strings.Join(strings.Fields(m.Script(0, "tfdeps -recursive terraform init")), " ")
	contains(t, words, "a begins a ends", "b begins b ends")

	document := m.Script(0, "tfdeps -recursive -json terraform init")
	equal(t, "the document is JSON", json.Valid([]byte(document)), true)
	contains(t, document, `a begins\na ends`)

	m.refuses("tfdeps -recursive terraform apply", `only "init"`)
	m.refuses("tfdeps -recursive terraform -chdir=a init", "-chdir")
}

func TestManyRootsFillOneMirror(t *testing.T) {
	m := fake(t, "")
	m.Remove("main.tf")
	for i := range 8 {
		version := fmt.Sprintf("2.0.%d", i)
		m.Registry.MustPublish(registrytest.Release{Addr: widget, Version: version})
		m.Write(version+"/main.tf", e2e.Requiring(widget+" "+version))
	}
	m.Script(0, "tfdeps -recursive terraform providers mirror ~/mirror")
	index := m.Read(m.home("mirror", m.world.addr(widget), "index.json"))
	equal(t, "versions in "+index, strings.Count(index, "2.0."), 8)
}

// client returns a Client with the machine's environment.
func (m *machine) client() *tfdeps.Client {
	client, err := tfdeps.New(tfdeps.Options{Dir: m.Dir, Env: m.Command("unused").Env, HTTPClient: m.Registry.Client()})
	m.Must(err)
	return client
}

func TestTheLibrary(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		m := w.plain()
		m.roots("a", "b")
		m.Write("a/backend.tf", fmt.Sprintf("terraform {\n backend \"http\" { address = %q }\n}",
			m.serveState(m.stateOf(extra)).url))
		client := m.client()

		var stdout strings.Builder
		opts := tfdeps.StandInOptions{Dialect: w.dialect, Args: []string{"init", "-no-color"}, Stdout: &stdout}
		result, err := client.StandIn(t.Context(), "a", opts)
		m.Must(err)
		contains(t, stdout.String(), "successfully initialized")
		equal(t, "the program", result.Program, m.home("real", w.dialect.String()))
		equal(t, "entries of the result's lock", len(result.Init.Lock.Providers), 3)

		m.Write("b/broken.tf", "{")
		outcomes, _ := client.StandInAll(t.Context(), []string{"..."}, opts)
		equal(t, "outcomes", len(outcomes), 2)
		m.Must(outcomes[0].Err)
		contains(t, outcomes[0].Result.Output, "successfully initialized")
		if !errors.As(outcomes[1].Err, new(*exec.ExitError)) {
			t.Fatalf("the broken root gave %v, want the real tool's exit status", outcomes[1].Err)
		}
		contains(t, outcomes[1].Err.Error(), "broken.tf")

		stdout.Reset()
		opts.Args = []string{"workspace", "show"}
		_, err = client.StandIn(t.Context(), "a", opts)
		m.Must(err)
		equal(t, "another command's output", stdout.String(), "default\n")
	})
}

func TestAnEmbedderRunsTheBackendStep(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		m := w.plain()
		m.backend("http")
		m.Export("TFDEPS_DIALECT", w.dialect.String())
		result, err := m.client().Init(t.Context(), ".", tfdeps.InitOptions{})
		m.Must(err)
		before := m.lock()

		url := m.serveState("").url
		step := result.BackendStep("-backend-config=address=" + url)
		cmd := m.Command(w.program, step.Args...)
		cmd.Env = append(cmd.Env, step.Env...)
		m.Registry.ResetRequests()
		m.Start(cmd).Succeeds()
		equal(t, "requests", len(m.Registry.Requests()), 0)
		equal(t, "the lock", m.lock(), before)
		contains(t, m.Read(".terraform/terraform.tfstate"), url)
	})
}
