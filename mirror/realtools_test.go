package mirror_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var bothTools = []string{"terraform", "tofu"}

// run runs a real tool in a new root module that needs the widget, and returns
// the hashes in its lock. The registry's certificate is good for every test server.
func run(t *testing.T, program string, reg *registrytest.Registry, config string, args ...string) (locked hashes.Set) {
	dir := t.TempDir()
	const module = "terraform {\n  required_providers {\n    widget = { source = %q }\n  }\n}\n"
	put(t, dir, "main.tf", fmt.Appendf(nil, module, widget))
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(realtools.Env(dir),
		"TF_CLI_CONFIG_FILE="+put(t, dir, "cli.tfrc", []byte(config)),
		"SSL_CERT_FILE="+put(t, dir, "cert.pem", reg.CertPEM()))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s %s: %v\n%s", program, args, err, out)
	}
	lock, _ := os.ReadFile(filepath.Join(dir, ".terraform.lock.hcl"))
	for _, h := range regexp.MustCompile(`(h1|zh):[^"]+`).FindAll(lock, -1) {
		locked = append(locked, hashes.Hash(h))
	}
	return locked
}

func through(url string) string {
	return fmt.Sprintf("provider_installation {\n  network_mirror { url = %q }\n}\n", url+"/")
}

func TestRealToolsShareAMirror(t *testing.T) {
	t.Parallel()
	for _, tool := range bothTools {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			program, reg := realtools.Path(t, tool), registrytest.Start(t, registrytest.Options{Token: "secret"})
			published := reg.MustPublish(registrytest.Release{
				Addr: widget, Version: "1.0.0", Platforms: []string{provider.CurrentPlatform().String(), "plan9_386"},
				Archives: map[string]registrytest.Archive{
					"plan9_arm": {Files: map[string]string{
						"terraform-provider-widget": "x", "docs/": "", "docs/a": "a",
					}},
				},
			})
			direct := reg.CLIConfig("example.com") + "\ncredentials \"example.com\" { token = \"secret\" }\n"
			ours, theirs, current := t.TempDir(), t.TempDir(), published.Current()
			for _, dir := range []string{ours, theirs} {
				put(t, dir, widget+"/terraform-provider-widget_0.9.0-RC1_linux_amd64.zip", zipOf("a"))
				put(t, dir, widget+"/Terraform-Provider-widget_0.8+b_Linux_amd64.ZIP", zipOf("b"))
				put(t, dir, "example.com/acme/unpacked/1.0.0/linux_amd64/terraform-provider-unpacked", nil)
			}
			write(t, ours, sourceOf(reg, token("secret")), current.Ref, published.Packages["plan9_arm"].Ref)
			run(t, program, reg, direct,
				"providers", "mirror", "-platform="+current.Ref.Platform.String(), "-platform=plan9_arm", theirs)
			equal(t, "mirror", tree(t, ours, ".json", ".zip"), tree(t, theirs, ".json", ".zip"))

			fromFolder := run(t, program, reg, "", "init", "-plugin-dir="+ours)
			equal(t, "lock from the folder", fromFolder, hashes.Set{current.H1})
			fromStatic := run(t, program, reg, through(static(t, ours).URL), "init")
			equal(t, "lock from static files", fromStatic, hashes.Set{current.H1})

			run(t, program, reg, direct, "providers", "mirror", "-platform=plan9_386", ours)
			extended := tree(t, ours, ".json")
			write(t, ours, sourceOf(reg, nil))
			equal(t, "indexes after their run and ours", tree(t, ours, ".json"), extended)
			report := must(mirror.Verify(t.Context(), ours, signatures))
			equal(t, "report", summary(report), "unchecked;unchecked;unchecked;unproven;unproven;unproven;")
		})
	}
}

func TestRealToolsThroughTheHandler(t *testing.T) {
	t.Parallel()
	terraform, tofu := realtools.Path(t, "terraform"), realtools.Path(t, "tofu")
	reg := registrytest.Start(t, registrytest.Options{})
	pkg := publish(reg, "1.0.0").Current()
	opts := mirror.HandlerOptions{Dir: t.TempDir(), Source: sourceOf(reg, nil), Token: "secret", TTL: time.Nanosecond}
	fleet := func(h http.Handler, terraforms int) {
		server := serveTLS(t, http.StripPrefix("/providers", h))
		credentials := fmt.Sprintf("credentials %q { token = \"secret\" }\n", server.Listener.Addr())
		config := through(server.URL+"/providers") + credentials
		var wg sync.WaitGroup
		for range terraforms {
			wg.Go(func() { equal(t, "terraform's lock", run(t, terraform, reg, config, "init"), hashes.Set{pkg.H1}) })
		}
		equal(t, "tofu's lock", run(t, tofu, reg, config, "init"), hashes.Set{pkg.H1, pkg.ZH})
		wg.Wait()
	}
	h := handlerOf(t, opts)
	fleet(h, 16)
	equal(t, "downloads", downloads(reg), 1)

	reg.Close()
	fleet(h, 16)
	fleet(handlerOf(t, opts), 1)
}
