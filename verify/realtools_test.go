package verify_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

func TestFilesAreWhatTheRealToolsLock(t *testing.T) {
	other := strings.Repeat("ab", 32)
	add := func(line string) func(string) string { return func(s string) string { return s + line + "\n" } }
	edits := map[string]func(string) string{
		"plain":            func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no final newline": strings.TrimSpace,
		"comment first":    func(s string) string { return "# a comment\n" + s },
		"comment last":     add("# a comment"),
		"upper case":       add(strings.ToUpper(other) + "  notes.txt"),
		"three fields":     add(other + "  release notes.txt"),
		"indented":         add("  " + other + "\tnotes.txt"),
		"binary marker":    add(other + " *notes.txt"),
		"short digest":     add("abcd  notes.txt"),
		"not hex":          add(strings.Repeat("zz", 32) + "  notes.txt"),
		"repeated name":    add(other + "  terraform-provider-widget_1.0.0_" + provider.CurrentPlatform().String() + ".zip"),
	}
	for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		for name, edit := range edits {
			t.Run(string(dialect)+"/"+name, func(t *testing.T) {
				t.Parallel()
				tool := realtools.Path(t, string(dialect))
				reg := registrytest.Start(t, registrytest.Options{})
				release := reg.MustPublish(registrytest.Release{
					Addr: "example.com/acme/widget", Version: "1.0.0", Manifest: true,
				})
				serveSums(t, reg, edit(string(release.Sums)))

				ref := release.Current().Ref
				pkg, err := registry.New(registry.Options{HTTPClient: reg.Client()}).Package(t.Context(), ref)
				if err != nil {
					t.Fatal(err)
				}
				verdict, err := verify.New(verify.Options{Dialect: dialect}).Verify(t.Context(), ref, pkg.Evidence)
				if err != nil {
					t.Fatal(err)
				}
				var got hashes.Set
				for _, f := range verdict.Files {
					got = got.With(f.Hash)
				}
				if want := lockedZH(t, tool, reg); !slices.Equal(got, want) {
					t.Errorf("we vouch for\n%q\nand the tool locked\n%q", got, want)
				}
			})
		}
	}
}

func serveSums(t *testing.T, reg *registrytest.Registry, sums string) {
	signature, err := reg.Key().Sign([]byte(sums))
	if err != nil {
		t.Fatal(err)
	}
	bodies := map[registrytest.Kind][]byte{registrytest.KindSums: []byte(sums), registrytest.KindSignature: signature}
	reg.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, ok := bodies[registrytest.KindOf(r)]; ok {
				_, _ = w.Write(body)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	})
}

func lockedZH(t *testing.T, tool string, reg *registrytest.Registry) hashes.Set {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"main.tf":  "terraform {\n required_providers {\n widget = { source = \"example.com/acme/widget\" }\n }\n}\n",
		"cli.tfrc": reg.CLIConfig("example.com"),
		"cert.pem": string(reg.CertPEM()),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), tool, "init", "-no-color")
	cmd.Dir = dir
	cmd.Env = append(realtools.Env(dir), "TF_CLI_CONFIG_FILE=cli.tfrc", "SSL_CERT_FILE=cert.pem")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	lock, err := os.ReadFile(filepath.Join(dir, ".terraform.lock.hcl"))
	if err != nil {
		t.Fatal(err)
	}
	var set hashes.Set
	for _, h := range regexp.MustCompile(`zh:[^"]*`).FindAllString(string(lock), -1) {
		set = set.With(hashes.Hash(h))
	}
	return set
}
