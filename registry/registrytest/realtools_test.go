package registrytest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// realInit runs a real tool's init on config, and returns its folder and output.
func realInit(
	t *testing.T,
	tool string,
	reg *registrytest.Registry,
	config string,
	env ...string,
) (dir, output string, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), realtools.Path(t, tool), "init", "-no-color")
	dir = t.TempDir()
	for name, content := range map[string]string{
		"main.tf":  config,
		"cli.tfrc": reg.CLIConfig("example.com"),
		"cert.pem": string(reg.CertPEM()),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd.Dir = dir
	cmd.Env = slices.Concat(
		realtools.Env(dir),
		env,
		[]string{"TF_CLI_CONFIG_FILE=" + dir + "/cli.tfrc", "SSL_CERT_FILE=" + dir + "/cert.pem"},
	)
	out, err := cmd.CombinedOutput()
	return dir, strings.Join(strings.Fields(string(out)), " "), err
}

func requiring(addr string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    p = { source = %q }\n  }\n}\n", addr)
}

func forBothTools(t *testing.T, test func(t *testing.T, tool string)) {
	t.Parallel()
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) { test(t, tool) })
	}
}

func TestRealToolsInstall(t *testing.T) {
	forBothTools(t, func(t *testing.T, tool string) {
		reg := registrytest.Start(t, registrytest.Options{Token: "secret"})
		published := reg.MustPublish(registrytest.Release{
			Addr:         widget,
			Version:      "1.0.0",
			Manifest:     true,
			ReportHashes: true,
			Warnings:     []string{"widget is deprecated"},
		})
		dir, out, err := realInit(t, tool, reg, requiring(widget), "TF_TOKEN_example_com=secret")
		if err != nil || !strings.Contains(out, "key ID "+reg.Key().ID()) ||
			!strings.Contains(out, "widget is deprecated") {
			t.Fatalf("init: %v: %s", err, out)
		}
		lock, err := os.ReadFile(filepath.Join(dir, ".terraform.lock.hcl"))
		if err != nil {
			t.Fatal(err)
		}
		var got hashes.Set
		for _, h := range regexp.MustCompile(`(h1|zh):[^"]+`).FindAll(lock, -1) {
			got = append(got, hashes.Hash(h))
		}
		if want := published.ZH.With(published.Current().H1); !slices.Equal(got, want) {
			t.Errorf("the lock has %v, want %v", got, want)
		}
	})
}

func TestRealToolsDiscoverAndAcceptAnExpiredKey(t *testing.T) {
	forBothTools(t, func(t *testing.T, tool string) {
		reg := registrytest.Start(t, registrytest.Options{FilesURL: "/"})
		key, err := registrytest.NewKey(registrytest.KeyOptions{Expired: true})
		if err != nil {
			t.Fatal(err)
		}
		addr := string(reg.Host()) + "/acme/widget"
		reg.MustPublish(registrytest.Release{Addr: addr, Version: "1.0.0", Key: key})
		_, out, err := realInit(t, tool, reg, requiring(addr))
		if err != nil || !strings.Contains(out, key.ID()) || strings.Contains(out, "expired") != (tool == "tofu") {
			t.Errorf("init: %v: %s", err, out)
		}
		if n := reg.Requests().Count(registrytest.KindDiscovery); n != 1 {
			t.Errorf("%d discovery requests, want 1", n)
		}
	})
}

func TestRealToolsOnTampering(t *testing.T) {
	forBothTools(t, func(t *testing.T, tool string) {
		reg := registrytest.Start(t, registrytest.Options{})
		for tamper, want := range map[registrytest.Tamper]string{
			registrytest.SwappedArchive: "archive has incorrect checksum",
			registrytest.EditedSums:     "invalid signature",
			registrytest.WrongKey:       "unknown issuer",
			registrytest.WrongChecksum:  "checksum list has unexpected SHA-256 hash",
			registrytest.OtherPlatform:  "successfully initialized",
		} {
			reg.MustPublish(registrytest.Release{Addr: widget, Version: "1.0.0", Tamper: tamper})
			_, out, err := realInit(t, tool, reg, requiring(widget))
			if (err == nil) != (tamper == registrytest.OtherPlatform) || !strings.Contains(out, want) {
				t.Errorf("%s: want %q, got %v: %s", tamper, want, err, out)
			}
		}
	})
}

func TestRealToolsInstallModules(t *testing.T) {
	forBothTools(t, func(t *testing.T, tool string) {
		reg := registrytest.Start(t, registrytest.Options{})
		for reply, refusedBy := range map[registrytest.ModuleReply]string{
			registrytest.ReplyHeader:        "",
			registrytest.ReplyHeaderAndJSON: "",
			registrytest.ReplyHeaderOK:      "tofu",
			registrytest.ReplyJSON:          "terraform",
		} {
			const addr, content = "example.com/acme/net/aws", "output \"x\" { value = 1 }\n"
			reg.MustPublishModule(registrytest.Module{
				Addr:    addr,
				Version: "v1.2.0",
				Reply:   reply,
				Archive: registrytest.Archive{Files: map[string]string{"main.tf": content}},
			})
			dir, out, err := realInit(t, tool, reg, fmt.Sprintf("module \"m\" { source = %q }\n", addr))
			got, _ := os.ReadFile(filepath.Join(dir, ".terraform", "modules", "m", "main.tf"))
			if works := tool != refusedBy; (err == nil) != works || (string(got) == content) != works {
				t.Errorf("reply form %d: installed %q; %v: %s", reply, got, err, out)
			}
		}
	})
}
