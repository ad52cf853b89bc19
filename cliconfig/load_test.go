package cliconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfdeps/tfdeps/provider"
)

const (
	terraform = provider.Terraform
	tofu      = provider.Tofu
	secret    = "s3cr3t"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, want, got T, opts ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, opts...); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("got error %v, want one with %q and no secret", err, want)
	}
}

func wantWarnings(t *testing.T, c *Config, want ...string) {
	t.Helper()
	if len(c.Warnings) != len(want) {
		t.Fatalf("got warnings %q, want %q", c.Warnings, want)
	}
	for i := range want {
		wantError(t, errors.New(c.Warnings[i]), want[i])
	}
}

// A home is a scratch home folder, which is the working directory too.
type home string

// newHome writes files, or folders for names that end in a slash.
func newHome(t *testing.T, files map[string]string) home {
	t.Helper()
	h := home(filepath.Join(t.TempDir(), "Zoë B"))
	equal(t, nil, os.Mkdir(string(h), 0o755))
	for name, content := range files {
		dir, file := filepath.Split(name)
		equal(t, nil, os.MkdirAll(h.path(dir), 0o755))
		if file != "" {
			equal(t, nil, os.WriteFile(h.path(name), []byte(content), 0o755))
		}
	}
	return h
}

func (h home) path(name string) string { return filepath.Join(string(h), name) }

func (h home) paths(names string) (paths []string) {
	for name := range strings.SplitSeq(names, ",") {
		if name != "" {
			paths = append(paths, h.path(name))
		}
	}
	return paths
}

// options puts the home folder in place of each "~" of env.
func (h home) options(d provider.Dialect, env ...string) Options {
	opts := Options{Dialect: d, Dir: string(h), Platform: provider.Platform{OS: "linux", Arch: "amd64"}}
	for _, entry := range append([]string{"HOME=~", "XDG_DATA_DIRS=~/shared"}, env...) {
		opts.Env = append(opts.Env, strings.ReplaceAll(entry, "~", string(h)))
	}
	return opts
}

func loadText(t *testing.T, d provider.Dialect, src string, env ...string) (*Config, error) {
	t.Helper()
	return Load(newHome(t, map[string]string{".terraformrc": src}).options(d, env...))
}

func empty(names string) map[string]string {
	files := map[string]string{}
	for name := range strings.SplitSeq(names, ",") {
		files[name] = ""
	}
	return files
}

func TestWhichFilesAreRead(t *testing.T) {
	const (
		xdg    = "x/opentofu/tofurc,x/opentofu/a.tfrc"
		folder = ".terraform.d/a.tfrc.json,.terraform.d/b.tfrc"
		all    = ".tofurc,.terraformrc,named,old," + folder + ",.terraform.d/c.json,.terraform.d/d/e.tfrc," + xdg
		win    = "app/tofu.rc,app/terraform.rc,app/terraform.d/a.tfrc," + all
	)
	for _, c := range []struct {
		d                   provider.Dialect
		system, exist, want string
		env                 []string
	}{
		{terraform, "linux", all, ".terraformrc," + folder, nil},
		{tofu, "darwin", all, ".tofurc," + folder, []string{"XDG_CONFIG_HOME=~/x"}},
		{tofu, "linux", ".terraformrc," + xdg, ".terraformrc,x/opentofu/a.tfrc", []string{"XDG_CONFIG_HOME=~/x"}},
		{tofu, "linux", ".terraform.d/," + xdg, "x/opentofu/tofurc", []string{"XDG_CONFIG_HOME=~/x"}},
		{tofu, "linux", all, xdg, []string{"XDG_CONFIG_HOME=~/x", "HOME="}},
		{tofu, "linux", ".config/opentofu/tofurc", "", nil},
		{terraform, "linux", ".tofurc," + xdg, "", []string{"XDG_CONFIG_HOME=~/x"}},
		{tofu, "linux", all, "named", []string{"TF_CLI_CONFIG_FILE=named", "TERRAFORM_CONFIG=old"}},
		{terraform, "linux", all, "old", []string{"TF_CLI_CONFIG_FILE=", "TERRAFORM_CONFIG=~/old"}},
		{terraform, "linux", all, "", []string{"HOME="}},
		{terraform, "linux", all, "", []string{"HOME=~/named"}},
		{terraform, "windows", win, "app/terraform.rc,app/terraform.d/a.tfrc", []string{"APPDATA=~/app"}},
		{tofu, "windows", win, "app/tofu.rc,app/terraform.d/a.tfrc", []string{"APPDATA=~/app"}},
		{tofu, "windows", "app/terraform.rc," + all, "app/terraform.rc", []string{"APPDATA=~/app", "XDG_CONFIG_HOME=~/x"}},
	} {
		h := newHome(t, empty(c.exist))
		opts := h.options(c.d, c.env...)
		opts.Platform.OS = c.system
		config := must(Load(opts))
		equal(t, h.paths(c.want), config.Files)
		wantWarnings(t, config)
	}
}

func TestNamedFile(t *testing.T) {
	h := newHome(
		t,
		map[string]string{
			".terraformrc":        "",
			".terraform.d/a.tfrc": "",
			"rc":                  `plugin_cache_dir = "cache"`,
			"sub/cache/":          "",
		},
	)
	c := must(Load(h.options(tofu, "TF_CLI_CONFIG_FILE=gone", "TOFU_CLI_CONFIG_FILE=rc")))
	equal(t, nil, c.Files)
	wantWarnings(t, c, "TOFU_CLI_CONFIG_FILE: this variable is ignored", "gone does not exist")

	wantWarnings(t, must(Load(h.options(tofu, "TF_CLI_CONFIG_FILE=sub"))), h.path("sub"))

	opts := h.options(tofu, "TF_CLI_CONFIG_FILE=rc", "TOFU_CLI_CONFIG_FILE=rc")
	opts.StartDir, opts.Dir = opts.Dir, h.path("sub")
	c = must(Load(opts))
	equal(t, h.path("sub/cache"), c.PluginCacheDir)
	wantWarnings(t, c)

	opts.Dir = ""
	_, err := Load(opts)
	wantError(t, err, "rc:1: the path \"cache\" is relative")
}

func TestNothingComesFromTheProcess(t *testing.T) {
	h := newHome(t, map[string]string{".terraformrc": "broken"})
	t.Setenv("HOME", string(h))
	t.Setenv("TF_TOKEN_example_com", secret)
	t.Chdir(string(h))
	c := must(Load(Options{}))
	equal(t, nil, c.Files)
	equal(t, "", must(c.Token(t.Context(), "example.com")))
	equal(t, accountHome(), (&loader{Options: Options{AccountHome: true}}).findHome())
}

func TestImpliedMirrors(t *testing.T) {
	const mac = "Library/Application Support/io.terraform/plugins"
	h := newHome(
		t,
		empty(".terraform.d/plugins/,terraform.d/plugins/,.local/share/terraform/plugins/,shared/terraform/plugins/,"+
			"data/opentofu/plugins/,data/terraform/plugins/,HashiCorp/Terraform/plugins/,"+mac+"/"),
	)
	dirs := "XDG_DATA_DIRS=" + strings.Join(
		[]string{"~/gone", "shared", "~/data", "~/shared"},
		string(os.PathListSeparator),
	)
	for _, c := range []struct {
		d            provider.Dialect
		system, want string
		env          []string
	}{
		{terraform, "linux", ".terraform.d/plugins,.local/share/terraform/plugins,shared/terraform/plugins", nil},
		{
			terraform,
			"linux",
			".terraform.d/plugins,data/terraform/plugins,shared/terraform/plugins",
			[]string{"XDG_DATA_HOME=~/data", dirs},
		},
		{
			tofu,
			"freebsd",
			".terraform.d/plugins,data/opentofu/plugins,data/terraform/plugins,shared/terraform/plugins",
			[]string{"XDG_DATA_HOME=~/data"},
		},
		{terraform, "linux", "shared/terraform/plugins", []string{"HOME="}},
		{terraform, "darwin", ".terraform.d/plugins," + mac, nil},
		{terraform, "windows", "terraform.d/plugins,HashiCorp/Terraform/plugins", []string{"APPDATA=~"}},
	} {
		opts := h.options(c.d, c.env...)
		opts.Platform.OS = c.system
		equal(t, h.paths(c.want), must(Load(opts)).ImpliedMirrors)
	}
	h = newHome(t, map[string]string{".terraform.d/plugins/": "", ".terraformrc": "provider_installation {}"})
	c := must(Load(h.options(terraform)))
	if !c.Explicit || c.Methods != nil || c.ImpliedMirrors != nil {
		t.Errorf("an empty block must leave no source: %v", c)
	}
}

func TestMerging(t *testing.T) {
	h := newHome(t, map[string]string{
		".terraformrc": `host "a.b" { services = { "providers.v1" = "p", "modules.v1" = "m" } }
			host "C.d:443" { services { "providers.v1" = "kept", "login.v1" = { client = "x" } } }`,
		".terraform.d/1.tfrc": `plugin_cache_dir = "no" Plugin_Cache_Dir = "$HOME/${UNSET}one" ` +
			`plugin_cache_may_break_dependency_lock_file = true`,
		".terraform.d/2.tfrc": `{"plugin_cache_dir": "two", "plugin_cache_may_break_dependency_lock_file": false,
			"host": {"a.b": {"services": {"modules.v1": "later"}}}}`,
		".terraform.d/3.tfrc": `registry_protocols { retry_count = 9 }`,
		"one/":                "",
	})
	c := must(Load(h.options(tofu, "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=0")))
	equal(t, h.path("one"), c.PluginCacheDir)
	equal(t, true, c.PluginCacheMayBreakLock)
	equal(
		t,
		map[provider.Host]map[string]string{"a.b": {"modules.v1": "later"}, "c.d": {"providers.v1": "kept"}},
		c.Hosts,
	)
	equal(t, 0, c.Retries)
	wantWarnings(t, c, "3.tfrc:1: registry_protocols is ignored here")

	c = must(Load(h.options(terraform, "TF_PLUGIN_CACHE_DIR=$HOME")))
	equal(t, h.path("$HOME"), c.PluginCacheDir)
	wantWarnings(t, c, "TF_PLUGIN_CACHE_DIR: the plugin cache")
	wantWarnings(t, must(Load(h.options(terraform, "TF_PLUGIN_CACHE_DIR=.terraformrc"))), "is not a folder")

	for _, block := range []string{
		"provider_installation {}",
		`credentials_helper "%d" {}`,
		"oci_default_credentials {}",
		`oci_credentials "a.b" { docker_credentials_helper = "x" }`,
	} {
		h := newHome(
			t,
			map[string]string{
				".tofurc":             strings.ReplaceAll(block, "%d", "a"),
				".terraform.d/a.tfrc": "\n" + strings.ReplaceAll(block, "%d", "b"),
			},
		)
		c := must(Load(h.options(tofu)))
		wantWarnings(t, c, "a.tfrc:2: a second ")
		wantWarnings(t, c, "the first is at "+h.path(".tofurc")+":1")
	}
}

func TestNumbersAndSwitches(t *testing.T) {
	const src = `registry_protocols { retry_count = 0, request_timeout_seconds = "7" }`
	show := func(d provider.Dialect, env ...string) string {
		c := must(loadText(t, d, src, env...))
		return fmt.Sprint(c.Retries, c.Timeout, c.DownloadRetries, c.PluginCacheMayBreakLock, len(c.Warnings))
	}
	set := []string{
		"TF_REGISTRY_DISCOVERY_RETRY=4",
		"TF_REGISTRY_CLIENT_TIMEOUT=30",
		"TF_PROVIDER_DOWNLOAD_RETRY=5",
		"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=false",
	}
	equal(t, "0 0s 0 false 0", show(terraform))
	equal(t, "4 30s 0 true 0", show(terraform, set...))
	equal(t, "-1 7s 0 false 0", show(tofu))
	equal(t, "4 30s 5 true 0", show(tofu, set...))
	equal(t, "-1 7s 0 false 2", show(tofu, "TF_REGISTRY_DISCOVERY_RETRY=0", "TF_REGISTRY_CLIENT_TIMEOUT=1.5"))
	if c := must(loadText(t, tofu, "", "TF_REGISTRY_CLIENT_TIMEOUT=2000000000")); c.Timeout < time.Hour {
		t.Errorf("a long time-out became %v", c.Timeout)
	}
}

const methodsHCL = `# comment
provider_installation {
  dev_overrides { "Acme/dev" = "$HOME/dev" }
  filesystem_mirror { "PATH" = "$HOME/m", include = ["*/*",] } // comment
  network_mirror {
    url = "https://m.example/a%2Fb?k=v"
    exclude = ["a.b/c/*"]
    download_retry_count = 0
    trust_all_hashes = true
    future = { a = 1 }
  }
  /* comment */ "direct" { download_retry_count = 5 }
}
`

const methodsJSON = `{"provider_installation": [{
  "dev_overrides": {"Acme/dev": "$HOME/dev"},
  "filesystem_mirror": [{"path": "$HOME/m", "include": ["*/*"]}],
  "network_mirror": [{"url": "https://m.example/a%2Fb?k=v", "exclude": ["a.b/c/*"], ` +
	`"download_retry_count": 0, "trust_all_hashes": true,}],
  "direct": [{"download_retry_count": 5}]
}]}
`

func TestMethodsAsPeopleSaveThem(t *testing.T) {
	for _, clean := range []string{"# Our mirrors\n" + methodsHCL, methodsJSON} {
		for _, src := range []string{
			clean, "\ufeff" + clean, "\n\n" + strings.TrimSpace(clean),
			strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		} {
			for _, d := range []provider.Dialect{terraform, tofu} {
				h := newHome(t, map[string]string{".terraformrc": src})
				c := must(Load(h.options(d)))
				want, dev := []Method{
					{
						Kind:     FilesystemMirror,
						Location: h.path("$HOME/m"),
						Include:  []provider.Pattern{{Host: d.DefaultHost(), Namespace: "*", Type: "*"}},
					},
					{
						Kind:     NetworkMirror,
						Location: "https://m.example/a%2Fb/?k=v",
						Exclude:  []provider.Pattern{{Host: "a.b", Namespace: "c", Type: "*"}},
					},
					{Kind: Direct},
				}, h.path("dev")
				if d == tofu {
					want[1].DownloadRetries = -1
					want[1].TrustAllHashes = true
					want[2].DownloadRetries = 5
					dev = h.path("$HOME/dev")
				}
				equal(t, want, c.Methods, cmpopts.IgnoreFields(Method{}, "Origin"))
				equal(
					t,
					map[provider.Addr]string{{Host: d.DefaultHost(), Namespace: "acme", Type: "dev"}: dev},
					c.DevOverrides,
				)
				wantWarnings(t, c, "a final slash was added to https://m.example/a%2Fb;")
			}
		}
	}
}

func TestHarmlessOddities(t *testing.T) {
	c := must(loadText(t, terraform, `provider_installation { network_mirror { url = "https://m.example" } }`))
	equal(t, "https://m.example/", c.Methods[0].Location)
	wantWarnings(t, c)
	c = must(loadText(t, terraform, `Provider_Installation {}`))
	equal(t, false, c.Explicit)
	wantWarnings(t, c, "write it in lower case")
}

const ociBlocks = `oci_credentials "a.b/team" { username = "u", password = "` + secret + `" }
oci_credentials "a.b:5000" { access_token = "` + secret + `1", refresh_token = "` + secret + `2" }
oci_credentials "a.b" { docker_credentials_helper = "pass" }
`

func TestOCI(t *testing.T) {
	h := newHome(
		t,
		map[string]string{
			".terraform.d/a.tfrc": ociBlocks +
				`oci_default_credentials { docker_style_config_files = ["auth.json"], docker_credentials_helper = "all" }`,
		},
	)
	equal(t, OCIConfig{
		Credentials: []OCICredentials{
			{Prefix: "a.b/team", Username: "u", Password: secret},
			{Prefix: "a.b:5000", AccessToken: secret + "1", RefreshToken: secret + "2"},
			{Prefix: "a.b", DockerHelper: "pass"},
		},
		DockerConfigFiles: h.paths(".terraform.d/auth.json"), DockerHelper: "all",
	}, must(Load(h.options(tofu))).OCI)
	equal(t, OCIConfig{}, must(Load(h.options(terraform))).OCI)
	equal(
		t,
		OCIConfig{DockerConfigFiles: []string{}},
		must(loadText(t, tofu, `oci_default_credentials { docker_style_config_files = [] }`)).OCI,
	)
	equal(
		t,
		OCIConfig{NoAmbient: true},
		must(loadText(t, tofu, `oci_default_credentials { discover_ambient_credentials = false }`)).OCI,
	)
}
