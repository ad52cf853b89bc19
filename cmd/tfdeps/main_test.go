package main

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tfdeps": main})
}

type registryKey struct{}

// TestScripts runs testdata/script against a registry that has acme/widget 1.0.0
// and 1.1.0, and acme/gadget 2.0.0.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup:               setupScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":   runForStatus,
			"json":     checkJSON,
			"requests": checkRequests,
		},
	})
}

func setupScript(e *testscript.Env) error {
	reg, err := registrytest.New(registrytest.Options{})
	if err != nil {
		return err
	}
	e.Defer(reg.Close)
	e.Values[registryKey{}] = reg
	for _, host := range []string{"registry.terraform.io/", "registry.opentofu.org/"} {
		for _, release := range []string{"widget 1.0.0", "widget 1.1.0", "gadget 2.0.0"} {
			name, version, _ := strings.Cut(release, " ")
			reg.MustPublish(registrytest.Release{Addr: host + "acme/" + name, Version: version})
		}
	}
	home := filepath.Join(e.WorkDir, ".home")
	e.Vars = append(e.Vars, realtools.Env(home)...)
	e.Setenv("SSL_CERT_FILE", filepath.Join(home, "cert.pem"))
	e.Setenv("TF_CLI_CONFIG_FILE", filepath.Join(home, "cli.tfrc"))
	e.Setenv("TFDEPS_CACHE_DIR", filepath.Join(home, "store"))
	e.Setenv("GORACE", "atexit_sleep_ms=0")
	return errors.Join(
		os.MkdirAll(home, 0o777),
		os.WriteFile(e.Getenv("SSL_CERT_FILE"), reg.CertPEM(), 0o644),
		os.WriteFile(e.Getenv("TF_CLI_CONFIG_FILE"), []byte(reg.CLIConfig()), 0o644))
}

// status N ARGS... runs tfdeps and checks its exit status.
func runForStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("tfdeps", args[1:]...)); ok {
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", got, args[0])
	}
}

// json PATH VALUE checks that the output is one JSON document with that value
// at a path such as "providers.0.version".
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(args[0], ".") {
		if i, err := strconv.Atoi(step); err == nil {
			var list []json.RawMessage
			ts.Check(json.Unmarshal(value, &list))
			value = list[i]
		} else {
			var object map[string]json.RawMessage
			ts.Check(json.Unmarshal(value, &object))
			value = object[step]
		}
	}
	if got := strings.Trim(string(value), `"`); got != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

// requests N checks how many requests came since the last check.
func checkRequests(ts *testscript.TestScript, _ bool, args []string) {
	reg := ts.Value(registryKey{}).(*registrytest.Registry)
	if got := len(reg.Requests()); strconv.Itoa(got) != args[0] {
		ts.Fatalf("there were %d requests, want %s", got, args[0])
	}
	reg.ResetRequests()
}

func TestTheManualNamesEveryCommandAndFlag(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join("..", "..", "docs", "commands.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range commands() {
		if !strings.Contains(string(manual), "`"+cmd.name) {
			t.Errorf("the manual lacks %s", cmd.name)
		}
		f, a := newFlagSet(), newApp(io.Discard, io.Discard)
		cmd.setup(a, f)
		a.globalFlags(f)
		f.VisitAll(func(fl *flag.Flag) {
			if fl.Usage != "" && !strings.Contains(string(manual), "`-"+fl.Name) {
				t.Errorf("the manual lacks -%s of %s", fl.Name, cmd.name)
			}
		})
	}
}

func TestAgesAndSizes(t *testing.T) {
	const refused = -1
	ages := map[string]time.Duration{
		"30d": 720 * time.Hour, "1.5d": 36 * time.Hour, "90m": 90 * time.Minute, "0": 0,
		"30": refused, "-1h": refused, "d": refused, "999999d": refused,
	}
	for in, want := range ages {
		if got, err := parseAge(in); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("the age %q gave %v, %v", in, got, err)
		}
	}
	sizes := map[string]int64{
		"0": 0, "123": 123, "5GB": 5e9, "1.5 kB": 1500, "500MiB": 500 << 20, "2g": 2e9,
		"GB": refused, "-1": refused, "1,5GB": refused, "99999999TB": refused,
	}
	for in, want := range sizes {
		if got, err := parseSize(in); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("the size %q gave %v, %v", in, got, err)
		}
	}
}
