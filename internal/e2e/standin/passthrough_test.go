//go:build unix

package standin

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestOtherCommandsAreUntouched(t *testing.T) {
	m := fake(t, `printf '<%s>' "$@"; cat; printf '\033[31mred' >&2; exit 7`)
	// No settings are read for these commands, so broken ones do not matter.
	m.Write(".tfdeps.hcl", "{")
	m.Write(m.ConfigFile(), "{")
	for args, want := range map[string]string{
		`plan -json "" "a b" -chdir=x`:  "<plan><-json><><a b><-chdir=x>",
		`-chdir=nowhere apply -verbose`: "<-chdir=nowhere><apply><-verbose>",
		`-version`:                      "<-version>",
		`-help`:                         "<-help>",
		`init -help`:                    "<init><-help>",
		`providers`:                     "<providers>",
		`state rm init`:                 "<state><rm><init>",
		``:                              "<>",
	} {
		for _, name := range []string{"terraform", "tfdeps terraform"} {
			stdout, stderr, status := m.Shell("printf input | " + name + " " + args)
			equal(t, name+" "+args, []string{stdout, stderr, fmt.Sprint(status)}, []string{want + "input", "\x1b[31mred", "7"})
		}
	}
}

func TestTheRealToolTakesOverTheProcess(t *testing.T) {
	m := fake(t, `echo $$ >~/pid.new; mv ~/pid.new ~/pid; exec sleep 600`)
	p := m.Start(m.Command(m.home("links", "terraform"), "apply"))
	p.Reaches(func() bool { return m.exists(m.home("pid")) })
	equal(t, "the process ID", m.Read(m.home("pid")), fmt.Sprintln(p.Cmd.Process.Pid))
	p.Signal(syscall.SIGTERM)
	p.Wait()
	equal(t, "the end", p.Cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGTERM)
}

func TestOnlyTheBackendStepIsToldOfTheProviders(t *testing.T) {
	m := fake(t, `echo "$1: ${TF_REATTACH_PROVIDERS-unset}"`)
	contains(t, m.Script(0, "terraform init -input=false"), widget, gadget)
	equal(t, "the call", m.Read(m.home("calls")), "init -input=false -get=false\n")
	equal(t, "plan", m.Script(0, "terraform plan"), "plan: unset\n")
	equal(t, "a hand-over", m.Script(0, "terraform init -no-such-flag"), "init: unset\n")
	equal(t, "the user's own", m.Script(0, "TF_REATTACH_PROVIDERS=mine terraform plan"), "plan: mine\n")
}

func TestTheBackendStepHasTheStreamsAndTheStatus(t *testing.T) {
	m := fake(t, `cat; echo failed >&2; exit 3`)
	stdout, stderr, status := m.Shell("echo yes | terraform init")
	equal(t, "standard output", stdout, "yes\n")
	equal(t, "the status", status, 3)
	if !strings.HasSuffix(stderr, "\nfailed\n") {
		t.Errorf("tfdeps added to the real tool's error:\n%s", stderr)
	}
	equal(t, "the lock", m.lock(), "")
}

func TestAnInterruptDuringADownload(t *testing.T) {
	m := fake(t, "")
	m.Registry.Inject(registrytest.Fault{Kind: registrytest.KindArchive, Stall: true, After: 1})
	p := m.Start(m.Command(m.home("links", "terraform"), "init"))
	p.Reaches(func() bool { return m.Registry.Requests().Count(registrytest.KindArchive) > 0 })
	p.Signal(os.Interrupt)
	p.FailsWith("nterrupted")
	equal(t, "the real tool ran", m.exists(m.home("calls")), false)
	equal(t, "the lock", m.lock(), "")
}

func TestAnInterruptReachesTheBackendStepOnce(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			m := fake(t, `
trap 'echo interrupted >>~/signals' INT
touch ~/started
until [ -e ~/finish ]; do sleep 0.05; done
exit 5`)
			cmd := m.Command(m.home("links", "terraform"), "init")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			p := m.Start(cmd)
			defer m.Write(m.home("finish"), "")
			p.Reaches(func() bool { return m.exists(m.home("started")) })
			// Callers signal the whole group, which must not count twice.
			m.Must(syscall.Kill(-cmd.Process.Pid, signal))
			p.Reaches(func() bool { return m.exists(m.home("signals")) })
			m.Write(m.home("finish"), "")
			equal(t, "the status", p.Wait(), 5)
			equal(t, "the signals", m.Read(m.home("signals")), "interrupted\n")
			equal(t, "the lock", m.lock(), "")
		})
	}
}

func TestShim(t *testing.T) {
	m := fake(t, "")
	var made struct{ Links []string }
	m.Must(json.Unmarshal([]byte(m.Script(0, "tfdeps shim -json ~/links")), &made))
	equal(t, "links made again", made.Links, []string{m.home("links", "terraform"), m.home("links", "tofu")})
	equal(t, "the folder", m.Script(0, "ls -A ~/links"), "terraform\ntofu\n")

	m.Script(1, "tfdeps shim ~/real tofu terraform", "is not tfdeps")
	m.Script(1, "tfdeps shim ~/real tofu ../terraform", "no name for a link")
	m.Script(1, "tfdeps shim", "name the folder")
	equal(t, "the real tool's folder", m.Script(0, "ls -A ~/real"), "terraform\n")
}

func TestALinkWithAVersionRunsOnlyThatRelease(t *testing.T) {
	m := fake(t, "")
	m.Script(0, "tfdeps shim ~/links terraform1.9.0")
	m.Export("TFDEPS_TERRAFORM", m.home("real", "terraform"))
	m.refuses("terraform1.9.0 init", "the real terraform1.9.0 is not on the PATH")
	m.refuses("terraform1.9.0 plan", "the real terraform1.9.0 is not on the PATH")

	m.program(m.home("real", "terraform1.9.0"), `echo "Terraform v1.9.0 $*"`)
	m.Script(0, "terraform1.9.0 init", "v1.9.0 init -get=false")
	m.Script(0, "terraform1.9.0 plan", "v1.9.0 plan")
}

func TestNamingTheRealTool(t *testing.T) {
	m := fake(t, "")
	m.program(m.home("real", "mine"), `echo "mine $*"`)
	m.program("local", "echo local >>~/calls")
	m.Script(0, "TFDEPS_TERRAFORM=mine terraform plan", "mine plan")
	m.Script(0, "TFDEPS_TERRAFORM=~/real/mine terraform init", "mine init -get=false")
	m.refuses("TFDEPS_TERRAFORM=./local terraform init", "TFDEPS_TERRAFORM is the relative path")
	m.refuses("TFDEPS_TERRAFORM=~/nothing terraform plan", "TFDEPS_TERRAFORM", "not a program")
}

func TestWithNoRealTool(t *testing.T) {
	m := fake(t, "")
	m.refuses("PATH=~/links terraform init", "the real terraform is not on the PATH", "TFDEPS_TERRAFORM")
	m.refuses("PATH=~/links tofu plan", "the real tofu is not on the PATH", "TFDEPS_TOFU")
}

func TestACheckoutNeverNamesTheTool(t *testing.T) {
	m := fake(t, "")
	m.program("terraform", "touch ~/checkout-ran")
	m.program("bin/terraform", "touch ~/checkout-ran")
	m.Write(".terraform-version", m.Path("terraform"))
	m.Write(".tool-versions", "terraform path:"+m.Dir)
	for _, args := range []string{"init", "plan"} {
		m.Script(0, "PATH=.:bin::$PATH ~/links/terraform "+args)
	}
	m.Write(".tfdeps.hcl", `terraform = "./terraform"`)
	m.refuses("terraform init", ".tfdeps.hcl")
	equal(t, "the checkout's program ran", m.exists(m.home("checkout-ran")), false)
}

// countStarts begins a wrapper. It ends a loop that tfdeps has failed to end.
const countStarts = `echo >>~/starts; [ "$(wc -l <~/starts)" -gt 100 ] && exit 99` + "\n"

func TestVersionManagersNeverLoop(t *testing.T) {
	const searchAgain = countStarts + `PATH=$(echo "$PATH" | sed "s|$HOME/between:||") exec terraform "$@"`
	for name, script := range map[string]string{
		"searches the PATH without itself": searchAgain,
		"searches the whole PATH":          countStarts + `exec terraform "$@"`,
		"calls tfdeps":                     countStarts + `tfdeps terraform "$@"`,
		"changes the folder":               countStarts + `mkdir -p deeper; cd deeper; exec terraform "$@"`,
		"is a second copy of tfdeps":       "",
	} {
		t.Run(name, func(t *testing.T) {
			m := fake(t, `echo "real $*"`)
			if script == "" {
				m.Script(0, fmt.Sprintf("cp %q ~/copy && ~/copy shim ~/between", e2e.Tfdeps(t)))
			} else {
				m.program(m.home("between", "terraform"), script)
			}
			// The PATH has only what the scripts need, since the computer may have a terraform of its own.
			m.Script(0, `mkdir ~/system && for p in tfdeps mkdir sed wc; do ln -s "$(command -v $p)" ~/system; done`)
			m.Export("PATH", m.home("system"))
			for _, dir := range []string{"real", "between", "links"} {
				m.PrependPath(m.home(dir))
			}

			equal(t, "plan", m.Script(0, "terraform plan"), "real plan\n")
			stdout, stderr, _ := m.Shell("terraform init")
			equal(t, "init", stdout, "real init -get=false\n")
			equal(t, "reports of the install in "+stderr, strings.Count(stderr, "- "+widget), 1)

			m.Remove(m.home("real", "terraform"))
			m.Script(1, "terraform plan", "TFDEPS_TERRAFORM")
			m.Script(1, "terraform init", "TFDEPS_TERRAFORM")
		})
	}
}

// A provisioner may run the tool again. That is no loop, and gets the stand-in too.
func TestACallInsideACall(t *testing.T) {
	m := fake(t, `[ "$1" != apply ] || { cd inner && terraform init; }`)
	m.Write("inner/main.tf", e2e.Requiring(extra))
	m.Script(0, "terraform apply")
	equal(t, "the calls", m.Read(m.home("calls")), "apply\ninit -get=false\n")
	contains(t, m.Read(filepath.Join("inner", lockName)), extra)
}
