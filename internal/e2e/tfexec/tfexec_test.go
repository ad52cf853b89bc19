package tfexec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-exec/tfexec"
)

const configuration = `
terraform {
  backend "http" {}
}
resource "null_resource" "a" {}
resource "random_pet" "b" {}
`

func TestTerraformExec(t *testing.T) {
	tools := realTools(t)
	link := buildLink(t)
	backend := httptest.NewServer(http.NotFoundHandler())
	defer backend.Close()
	address := tfexec.BackendConfig("address=" + backend.URL)

	plain := newRoot(t, filepath.Join(tools, "bin", "terraform"), tools)
	check(t, plain.Init(t.Context(), address))

	tf := newRoot(t, link, tools)
	version, _, err := tf.Version(t.Context(), true)
	check(t, err)
	plainVersion, _, err := plain.Version(t.Context(), true)
	check(t, err)
	if !version.Equal(plainVersion) {
		t.Errorf("the version is %s, want %s", version, plainVersion)
	}

	var stderr strings.Builder
	tf.SetStderr(&stderr)
	check(t, tf.Init(t.Context(), address))
	if report := stderr.String(); !strings.Contains(report, "hashicorp/null") || strings.Contains(report, "cannot") {
		t.Errorf("tfdeps did not install the providers:\n%s", report)
	}
	if got, want := lock(t, tf), lock(t, plain); got != want {
		t.Errorf("the lock is\n%s\nwant\n%s", got, want)
	}
	changes, err := tf.Plan(t.Context(), tfexec.Lock(false))
	if err != nil || !changes {
		t.Errorf("Plan gave %t, %v, want changes", changes, err)
	}

	var stream bytes.Buffer
	check(t, tf.InitJSON(t.Context(), &stream, address, tfexec.Upgrade(true)))
	if !strings.Contains(stream.String(), "successfully initialized") {
		t.Errorf("InitJSON did not report success:\n%s", &stream)
	}
	for line := range bytes.Lines(stream.Bytes()) {
		if !json.Valid(line) {
			t.Errorf("InitJSON printed %q", line)
		}
	}
	check(t, tf.Get(t.Context()))
	check(t, tf.ProvidersLock(t.Context(), tfexec.FSMirror(filepath.Join(tools, "plugins"))))

	write(t, filepath.Join(tf.WorkingDir(), ".tfdeps.hcl"), `policy { allow = ["hashicorp/null"] }`)
	err = tf.Init(t.Context(), address)
	if err == nil || !strings.Contains(err.Error(), "refuses registry.terraform.io/hashicorp/random") {
		t.Errorf("Init gave %v, want the policy's refusal", err)
	}
}

// realTools returns the folder into which .ci/run installs the tools.
func realTools(t *testing.T) string {
	tools := os.Getenv("TFDEPS_TOOLS")
	if tools == "" && os.Getenv("TFDEPS_REQUIRE_TOOLS") != "" {
		t.Fatal("TFDEPS_TOOLS is required and is not set")
	}
	if tools == "" {
		t.Skip("TFDEPS_TOOLS is not set; .ci/run installs the tools")
	}
	return tools
}

// buildLink builds the command, and returns a link to it that is named terraform.
func buildLink(t *testing.T) string {
	dir := t.TempDir()
	for _, args := range [][]string{
		{"go", "-C", "../../..", "build", "-buildvcs=false", "-o", dir, "./cmd/tfdeps"},
		{filepath.Join(dir, "tfdeps"), "shim", dir},
	} {
		if output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, output)
		}
	}
	return filepath.Join(dir, "terraform")
}

// newRoot returns a root module in a new home folder. Providers come from the tools' folder, and requests for other
// hosts go to a closed port.
func newRoot(t *testing.T, program, tools string) *tfexec.Terraform {
	home, dir := t.TempDir(), t.TempDir()
	write(t, filepath.Join(dir, "main.tf"), configuration)
	write(t, filepath.Join(home, ".terraformrc"),
		fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", filepath.Join(tools, "plugins")))
	tf, err := tfexec.NewTerraform(dir, program)
	check(t, err)
	check(t, tf.SetEnv(map[string]string{
		"HOME":               home,
		"PATH":               filepath.Join(tools, "bin"),
		"CHECKPOINT_DISABLE": "1",
		"HTTPS_PROXY":        "http://127.0.0.1:1",
	}))
	return tf
}

func lock(t *testing.T, tf *tfexec.Terraform) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(tf.WorkingDir(), ".terraform.lock.hcl"))
	check(t, err)
	return string(content)
}

func write(t *testing.T, name, content string) {
	t.Helper()
	check(t, os.WriteFile(name, []byte(content), 0o644))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
