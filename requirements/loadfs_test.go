package requirements_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// inMemory returns the files as a file system.
func (fs files) inMemory() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range fs {
		fsys[name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(content, ";", "\n"))}
	}
	return fsys
}

// everything describes all that a load came to, with paths as seen from top.
func everything(t *testing.T, top string, config *requirements.Config, err error) string {
	t.Helper()
	if err != nil {
		message := strings.ReplaceAll(err.Error(), top+string(filepath.Separator), "")
		return strings.ReplaceAll(message, "no such file or directory", "file does not exist")
	}
	relative := func(path string) string {
		if rel, err := filepath.Rel(top, path); err == nil {
			return filepath.ToSlash(rel)
		}
		return path
	}
	var shorten func(*requirements.Module)
	shorten = func(m *requirements.Module) {
		m.Dir = relative(m.Dir)
		for _, child := range m.Children {
			shorten(child)
		}
	}
	shorten(config.Root)
	sites := config.Sites()
	for i := range sites {
		sites[i].SourceAt.Path = relative(sites[i].SourceAt.Path)
		sites[i].VersionAt.Path = relative(sites[i].VersionAt.Path)
	}
	state, known, stateErr := config.State(requirements.StateOptions{})
	text, err := json.Marshal(config)
	must(t, err)
	return fmt.Sprint(string(text), sites, state, known, stateErr)
}

func TestLoadFSGivesWhatLoadGives(t *testing.T) {
	eachRule(t, func(t *testing.T, r rule, d provider.Dialect) {
		dir := r.create(t, d)
		opts := requirements.Options{Dialect: d, Env: r.env, Vars: r.vars, TestDir: r.testDir}
		config, err := requirements.Load(t.Context(), dir, opts)
		want := everything(t, dir, config, err)

		memory := fstest.MapFS{}
		must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				memory[name] = &fstest.MapFile{}
				memory[name].Data, err = os.ReadFile(filepath.Join(dir, name))
			}
			return err
		}))
		for _, fsys := range []fs.FS{memory, os.DirFS(dir)} {
			config, err := requirements.LoadFS(t.Context(), fsys, ".", opts)
			if got := everything(t, dir, config, err); got != want {
				t.Errorf("%T:\n got %s\nwant %s", fsys, got, want)
			}
		}
	})
}

func TestLoadFSReadsNothingFromTheDisk(t *testing.T) {
	onDisk := files{
		"source.txt": "./a", "v.tfvars": `v = "./a"`, "a/main.tf": uses("disk"), "main.tf": uses("disk"),
		"terraform.tfstate": inState("example.com/acme/disk"), "tests/x.tftest.hcl": "not valid {",
	}.create(t)
	t.Chdir(onDisk)
	absolute := filepath.ToSlash(onDisk)
	const outside = "leads out of the file system"

	for name, c := range map[string]struct{ source, varFile, want string }{
		"a folder of the working directory": {source: `"./a"`, want: "does not exist"},
		"a file of the working directory":   {source: `file("source.txt")`, want: "does not exist"},
		"a call above the top":              {source: `"../` + filepath.Base(onDisk) + `/a"`, want: outside},
		"a call far above the top":          {source: `"../../../../.."`, want: outside},
		"an absolute file":                  {source: `file("` + absolute + `/source.txt")`, want: outside},
		"a file in the home folder":         {source: `file("~/source.txt")`, want: outside},
		"a refusal within try":              {source: `try(file("../source.txt"), "./b")`, want: outside},
		"fileexists": {
			source: `fileexists("` + absolute + `/main.tf") ? "./b" : "./b"`, want: outside,
		},
		"fileset":                    {source: `one(fileset("` + absolute + `", "*.txt"))`, want: outside},
		"git's folder":               {source: `file(".git/config")`, want: outside},
		"an absolute variables file": {source: `"./b"`, varFile: absolute + "/v.tfvars", want: outside},
		"a relative variables file":  {source: `"./b"`, varFile: "v.tfvars", want: "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			fsys := files{"main.tf": calls(c.source), "b/main.tf": uses("b"), ".git/config": "./b"}.inMemory()
			opts := requirements.Options{Dialect: provider.Tofu, Env: []string{"HOME=" + onDisk}, Checkout: onDisk}
			if c.varFile != "" {
				opts.Vars = []requirements.Var{{File: c.varFile}}
			}
			_, err := requirements.LoadFS(t.Context(), fsys, ".", opts)
			wantError(t, err, c.want)
		})
	}

	fsys := files{"main.tf": uses("b")}.inMemory()
	config, err := requirements.LoadFS(t.Context(), fsys, "", requirements.Options{})
	must(t, err)
	if state, _, err := config.State(requirements.StateOptions{}); len(state) > 0 || err != nil {
		t.Errorf("the state is %v, %v; want none", state, err)
	}
	_, _, err = config.State(requirements.StateOptions{File: absolute + "/terraform.tfstate"})
	wantError(t, err, outside)
	for _, dir := range []string{onDisk, ".."} {
		_, err = requirements.LoadFS(t.Context(), fsys, dir, requirements.Options{})
		wantError(t, err, outside)
	}
	_, err = requirements.LoadFS(t.Context(), nil, ".", requirements.Options{})
	wantError(t, err, "nil")
}

func TestLoadFSFollowsLinksOnlyWithin(t *testing.T) {
	dir := files{
		"top/shared/versions.tf": uses("a"), "top/shared/m/main.tf": uses("b"), "secret.tf": uses("secret"),
	}.create(t)
	top := filepath.Join(dir, "top")
	for i, c := range []struct{ link, target, want string }{
		{"x.tf", "../shared/versions.tf", "a | b"},
		{"x.tf", "m/../versions.tf", "a | b"}, // The ".." applies to what the link m leads to.
		{"x.tf", "../../secret.tf", "!leads out"},
		{"x.tf", filepath.Join(dir, "secret.tf"), "!leads out"},
		{"x.tf", "x.tf", "!links"},
	} {
		root := fmt.Sprint("root", i)
		files{root + "/main.tf": calls(`"./m"`)}.write(t, top)
		symlink(t, "../shared/m", filepath.Join(top, root, "m"))
		symlink(t, c.target, filepath.Join(top, root, c.link))
		config, err := requirements.LoadFS(t.Context(), os.DirFS(top), root, requirements.Options{})
		if part, fails := strings.CutPrefix(c.want, "!"); fails {
			wantError(t, err, part)
			continue
		}
		must(t, err)
		if got := summary(config.Requirements(), provider.Terraform); got != c.want {
			t.Errorf("%s: got %q, want %q", c.target, got, c.want)
		}
		if got := config.Root.Children[0].Dir; got != "shared/m" {
			t.Errorf("the module is in %q, want shared/m", got)
		}
	}
}

func TestLoadFSAndRemoteCalls(t *testing.T) {
	fsys := files{
		"prod/main.tf":       calls(`"acme/net/aws"`),
		"vendor/net/main.tf": calls(`"./in"`), "vendor/net/in/main.tf": uses("a"),
	}.inMemory()
	_, err := requirements.LoadFS(t.Context(), fsys, "prod", requirements.Options{})
	wantError(t, err, "main.tf:1", "no resolver")

	loadFrom := func(dir string) (*requirements.Config, *recorder, error) {
		resolver := &recorder{remote: func(context.Context, requirements.Call) (requirements.Resolved, error) {
			return requirements.Resolved{Dir: dir, Version: "1.0.0"}, nil
		}}
		config, err := requirements.LoadFS(t.Context(), fsys, "prod", requirements.Options{Resolver: resolver})
		return config, resolver, err
	}
	config, resolver, err := loadFrom("vendor/net")
	must(t, err)
	if got := summary(config.Requirements(), provider.Terraform); got != "a" ||
		config.Root.Children[0].Version != "1.0.0" {
		t.Errorf("got %q and %+v", got, config.Root.Children[0])
	}
	if len(resolver.calls) != 1 || resolver.calls[0].Dir != "prod" {
		t.Errorf("the resolver was asked %+v, want only the remote call, from prod", resolver.calls)
	}
	_, _, err = loadFrom(files{"main.tf": uses("disk")}.create(t))
	wantError(t, err, "reads nothing from the disk")
	_, _, err = loadFrom("../net")
	wantError(t, err, "leads out")
}

func TestLoadFSSharesACacheBetweenFileSystems(t *testing.T) {
	opts := requirements.Options{Cache: new(requirements.Cache)}
	for _, name := range []string{"a", "b"} {
		config, err := requirements.LoadFS(t.Context(), files{"main.tf": uses(name)}.inMemory(), ".", opts)
		must(t, err)
		if got := summary(config.Requirements(), provider.Terraform); got != name {
			t.Errorf("got %q, want %q", got, name)
		}
	}
}

func TestLoadFSKeepsTheLimits(t *testing.T) {
	large := fstest.MapFS{"main.tf": {Data: make([]byte, limits.ConfigFile+1)}}
	var none requirements.Options
	if _, err := requirements.LoadFS(t.Context(), large, ".", none); !errors.Is(err, provider.ErrLimit) {
		t.Errorf("a large file gave %v, want ErrLimit", err)
	}
	deep := ladder(limits.ModuleDepth+1, "a").inMemory()
	if _, err := requirements.LoadFS(t.Context(), deep, ".", none); !errors.Is(err, provider.ErrLimit) {
		t.Errorf("deep calls gave %v, want ErrLimit", err)
	}
	pipe := fstest.MapFS{"main.tf": {Mode: fs.ModeNamedPipe}}
	_, err := requirements.LoadFS(t.Context(), pipe, ".", requirements.Options{})
	wantError(t, err, "not a regular file")
}
