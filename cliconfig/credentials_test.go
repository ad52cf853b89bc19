package cliconfig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

// helperHome holds a helper that is a shell script, and a configuration that names it.
func helperHome(t *testing.T, script, config string) home {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell script")
	}
	return newHome(t, map[string]string{
		".terraform.d/plugins/terraform-credentials-x": "#!/bin/sh\n" + script,
		".terraform.d/credentials.tfrc.json":           `{"credentials": {"saved.example": {"token": "login"}, "out.example": {}}}`,
		".terraformrc":                                 `credentials_helper "x" { args = ["--one", "t w o"] }` + config,
	})
}

func TestTokenPrecedence(t *testing.T) {
	h := helperHome(t, `echo '{"token": "helper"}'`, `
		credentials "env.example" { token = "file" }
		credentials "empty.example" { token = "file" }
		credentials "FILE.example:443" { token = "$file" }
		credentials "file.example" { other = 1 }
		credentials "saved.example" { token = "file" }
		credentials "out.example" { token = "file" }
		credentials = { "none.example" = { token = 5 } }`)
	c := must(
		Load(h.options(terraform, "TF_TOKEN_ENV_example=first", "TF_TOKEN_env.example=env\r", "TF_TOKEN_empty_example=",
			"TF_TOKEN_a__b_example=dash", "TF_TOKEN_xn____caf__dma_fr=punycode", "TF_TOKEN_port_example:8443=port",
			"TF_TOKEN_=x", "TF_TOKEN____=x", "tf_token_lower_example=x")),
	)
	for host, want := range map[provider.Host]string{
		"env.example":       "env",
		"empty.example":     "",
		"a-b.example":       "dash",
		"café.fr":           "punycode",
		"port.example:8443": "port",
		"file.example":      "$file", "saved.example": "login", "out.example": "", "none.example": "",
		"port.example": "helper", "lower.example": "helper",
	} {
		equal(t, string(host)+" "+want, string(host)+" "+must(c.Token(t.Context(), host)))
	}
	equal(t, "", must(new(Config).Token(t.Context(), "a.b")))
}

func TestHelperIsAskedOnce(t *testing.T) {
	t.Setenv("OF_THE_PROCESS", "leaked")
	h := helperHome(t, `printf '%s|' "$@" "$GIVEN$OF_THE_PROCESS" >> calls; echo '{}'`, "")
	c := must(Load(h.options(terraform, "GIVEN=given")))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { equal(t, "", must(c.Token(t.Context(), "café.fr:8443"))) })
	}
	wg.Wait()
	equal(t, "--one|t w o|get|xn--caf-dma.fr:8443|given|", string(must(os.ReadFile(h.path("calls")))))
}

func TestHelperFailures(t *testing.T) {
	for script, want := range map[string]string{
		`echo ` + secret + `; printf 'vault is\nsealed\033' >&2; exit 3`: `for a.b: exit status 3: vault is sealed\x1b`,
		`echo ` + secret:                       "not a JSON object",
		`while :; do printf '%9000s' ''; done`: "limit exceeded",
	} {
		_, err := must(Load(helperHome(t, script, "").options(terraform))).Token(t.Context(), "a.b")
		wantError(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c := must(Load(helperHome(t, `echo '{"token": "later"}'`, "").options(terraform)))
	if _, err := c.Token(ctx, "a.b"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	equal(t, "later", must(c.Token(t.Context(), "a.b")))
}

func TestWhichHelperIsRun(t *testing.T) {
	const own, name = ".terraform.d/plugins/", "terraform-credentials-x"
	for _, c := range []struct {
		d           provider.Dialect
		exist, want string
	}{
		{
			terraform,
			own + name + "," + own + name + "_v1.9.0," + own + "linux_amd64/" + name + "_v1.10.0_x4.exe",
			own + "linux_amd64/" + name + "_v1.10.0_x4.exe",
		},
		{
			terraform,
			own + name + "y," + own + name + "_vnext," + own + name + "/," + own + "darwin_arm64/" + name + ",bin/" + name,
			"",
		},
		{terraform, "data/opentofu/plugins/" + name, ""},
		{tofu, "data/opentofu/plugins/" + name, "data/opentofu/plugins/" + name},
	} {
		files := empty(c.exist)
		files[".terraformrc"] = `credentials_helper "x" {}`
		h := newHome(t, files)
		config := must(Load(h.options(c.d, "XDG_DATA_HOME=~/data", "PATH=~/bin")))
		equal(t, strings.Join(h.paths(c.want), ""), config.credentials.helper.program)
		if c.want == "" {
			equal(t, "", must(config.Token(t.Context(), "a.b")))
		}
	}
}

func TestSettingsShowOriginsAndNoSecret(t *testing.T) {
	h := newHome(
		t,
		map[string]string{
			"cache/": "",
			".tofurc": ociBlocks + strings.ReplaceAll(`credentials "a.b" { token = "SECRET" }
credentials_helper "x" { args = ["SECRET"] }
host "a.b" { services = { "providers.v1" = "https://u:SECRET@c.d/p/?SECRET", "modules.v1" = "u:SECRET@c.d" } }
provider_installation {
  dev_overrides { "a.b/c/d" = "dev" }
  network_mirror { url = "https://u:SECRET@m.example/x?SECRET", include = ["a.b/*/*"] }
}
registry_protocols { retry_count = 0 }
oci_default_credentials { discover_ambient_credentials = false }`, "SECRET", secret),
		},
	)
	c := must(
		Load(h.options(tofu, "TF_TOKEN_e_f="+secret, "TF_PLUGIN_CACHE_DIR=cache", "TF_REGISTRY_CLIENT_TIMEOUT=5")),
	)
	equal(t, `plugin_cache_dir = cache (TF_PLUGIN_CACHE_DIR)
dev_overrides a.b/c/d = dev (.tofurc:8)
provider_installation = network_mirror https://m.example/x/; include a.b/*/* (.tofurc:9)
host a.b = modules.v1 at an invalid URL, providers.v1 at https://c.d/p/ (.tofurc:6)
credentials a.b = a token (.tofurc:4)
credentials e.f = a token (TF_TOKEN_e_f)
credentials_helper = terraform-credentials-x, which is not installed (.tofurc:5)
retry_count = 0 (.tofurc:11)
request_timeout_seconds = 5 (TF_REGISTRY_CLIENT_TIMEOUT)
oci_credentials a.b/team = a user name and a password (.tofurc:1)
oci_credentials a.b:5000 = an access token and a refresh token (.tofurc:2)
oci_credentials a.b = docker-credential-pass (.tofurc:3)
oci_default_credentials = no ambient credentials (.tofurc:12)
`, strings.ReplaceAll(c.String(), string(h)+string(os.PathSeparator), ""))

	var out bytes.Buffer
	for _, value := range []any{c, *c, c.OCI, c.Methods, &c.OCI.Credentials[0], c.Warnings, struct{ C *Config }{c}} {
		fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s %[1]q %s\n", value, must(json.Marshal(value)))
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
	}
	if strings.Contains(out.String(), secret) {
		t.Errorf("a secret is shown:\n%s", &out)
	}
}

func TestAHelperThatNeverEnds(t *testing.T) {
	t.Parallel()
	c := must(Load(helperHome(t, `/bin/sleep 1000`, "").options(terraform, "TF_REGISTRY_CLIENT_TIMEOUT=1")))
	_, err := c.Token(t.Context(), "a.b")
	wantError(t, err, "for a.b: it timed out")
}
