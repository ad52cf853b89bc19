package requirements

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

// Options say how to read a configuration. The zero value reads it as terraform
// does, with local modules only.
type Options struct {
	Dialect provider.Dialect
	// Env holds "NAME=value" strings, for TF_VAR_name, TF_WORKSPACE and the like.
	// Nil is an empty environment.
	Env []string
	// DataDir holds the record of the current workspace. It is relative to the
	// root module, and defaults to TF_DATA_DIR or else ".terraform".
	DataDir string
	// TestDir is searched for test files, as the root module itself is. It is
	// relative to the root module, and defaults to "tests".
	TestDir string
	// Vars set the root module's variables. A later one wins.
	Vars []Var
	// Resolver finds the folders of called modules. If it is nil, a call that is
	// not local is an error.
	Resolver Resolver
	// Cache, if not nil, shares parsed files with other calls.
	Cache *Cache
	// Checkout is an absolute folder that the root module belongs to, and defaults to
	// the root module's own. If it is in a git repository, all of that is the checkout.
	// No error quotes what a link or a function such as file has read outside it.
	Checkout string
	// Confined makes it an error for a link or such a function to leave the checkout.
	// Set it to read a configuration that is not trusted.
	Confined bool
}

// A Cache shares work between calls of [Load] and [FindRoots]. Files with the same
// name and content are parsed once, wherever they are, and only what concerns
// dependencies is kept.
//
// A Cache is for one job: it does not notice changes to a local module that it
// has seen. The folders of remote modules are read afresh by each Load. The zero
// value is ready for use, and it is safe for concurrent use.
type Cache struct {
	decoded decode.Cache
}

// WithOverlay returns a Cache that reads the given contents in place of some
// configuration or test files, so that an edit can be tried before it is written.
// The keys are absolute paths without symbolic links. It shares parsed files with c.
func (c *Cache) WithOverlay(files map[string][]byte) *Cache {
	return &Cache{decoded: decode.Cache{Base: cmp.Or(c.decoded.Base, &c.decoded), Overlay: files}}
}

// A Var is a -var argument or, if File is set, a -var-file argument.
type Var struct {
	Name, Value string
	// File is relative to the root module.
	File string
}

// A Resolver makes called modules available on disk.
type Resolver interface {
	// Resolve returns the folder of a module, which must be complete by then. It
	// is called for every call, local ones too, concurrently, and for a module
	// before the modules that it calls.
	Resolve(ctx context.Context, call Call) (Resolved, error)
}

// A Call is a module block, in a module or in a test's run.
type Call struct {
	// Key is the call's key in modules.json, such as "a.b" or "test.tests.x.r".
	Key string
	// Source and Version are as evaluated. Source may hold credentials.
	Source, Version string
	// Parent is the caller's Key. It is "" for the root module and for a run.
	Parent string
	// Dir is the absolute folder that a local source is relative to. For the root
	// module its symbolic links are resolved.
	Dir string
	// File and Line place the block. File is as in [provider.Requirement].
	File string
	Line int
}

// Resolved is the outcome of a [Call].
type Resolved struct {
	// Dir is absolute, or for [LoadFS] a name in the file system.
	Dir string
	// Version is the one chosen, for a module from a registry.
	Version string
	// Source, which is optional, is the address of a module that is not local, without
	// secrets. Messages name the module by it.
	Source string
	// StagedDir is set if Dir is in a temporary copy of a package, and is that copy's folder.
	// Messages then name InstallDir, the folder in which the package would be installed.
	// Both are absolute.
	StagedDir, InstallDir string
	// Unread leaves a module that is not local unread, for a report that can do without it. It is in
	// the tree with no folder, providers or children, and the other fields are not used.
	Unread bool
}

// A Config is a root module with all that it calls. It is safe for concurrent use.
type Config struct {
	Root *Module `json:"root"`
	// Empty says that the folder has no configuration files. Test files count as
	// such for terraform and not for tofu.
	Empty bool `json:"empty"`
	// Backend is the type of the backend block, such as "local" or "s3", or
	// "cloud" for a cloud block, or "" if there is neither.
	Backend  string   `json:"backend,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	root  *eval.Root
	scope *eval.Scope // of the root module
	top   *node
}

// A Module is the root module, a called module, a test file, or a test's run
// that calls a module.
type Module struct {
	// Name is "" for the root, and else like "module.x", "test.tests.x" or "run.r".
	Name string `json:"name"`
	// Key is the key in modules.json. The root and test files have none.
	Key string `json:"key,omitempty"`
	// Source is as evaluated. It may hold credentials, and is not marshalled.
	Source string `json:"-"`
	// Version is the one that the Resolver chose.
	Version string `json:"version,omitempty"`
	// Constraint is the call's version argument as evaluated, and File and Line place
	// its block, as in [Call]. They are not marshalled.
	Constraint string `json:"-"`
	File       string `json:"-"`
	Line       int    `json:"-"`
	// Dir is absolute, or for [LoadFS] a name in the file system. A test file has none.
	Dir string `json:"dir,omitempty"`
	// Providers are this module's own requirements, in order of address. They
	// include the built-in provider if it is used.
	Providers provider.Requirements `json:"providers,omitempty"`
	// Children are test files and then calls, each in order of name.
	Children []*Module `json:"children,omitempty"`
}

// Load reads the root module in dir, its tests, and every module that they call.
// It goes on past a call that fails, and joins the errors in the order of the
// tree. Those that have a place in a file are of type [*Error].
func Load(ctx context.Context, dir string, opts Options) (*Config, error) {
	l, err := newLoader(dir, opts)
	if err != nil {
		return nil, err
	}
	root, empty, err := l.openRoot(ctx)
	if err != nil {
		return nil, publicError(err)
	}
	if err := l.complete(ctx, root); err != nil {
		return nil, err
	}
	config := &Config{Root: root.tree(), Empty: empty, Warnings: l.warnings(root), root: l.root, scope: root.scope}
	config.top = root
	if b := root.scope.Module.Backend; b != nil {
		config.Backend = b.Kind
	}
	return config, nil
}

// Requirements returns those of the whole tree, without those of the state.
func (c *Config) Requirements() provider.Requirements {
	var all provider.Requirements
	var add func(*Module)
	add = func(m *Module) {
		all = append(all, m.Providers...)
		for _, child := range m.Children {
			add(child)
		}
	}
	if c.Root != nil {
		add(c.Root)
	}
	return all
}

// settings fills in the defaults of o.
func (o Options) settings() (eval.Settings, error) {
	dialect, err := provider.ParseDialect(o.Dialect.String())
	if err != nil {
		return eval.Settings{}, err
	}
	settings := eval.Settings{
		Dialect: dialect,
		Env:     o.Env,
		DataDir: cmp.Or(o.DataDir, env.List(o.Env).Get("TF_DATA_DIR"), ".terraform"),
		TestDir: filepath.Clean(cmp.Or(o.TestDir, decode.DefaultTestDir)),
		Cache:   &cmp.Or(o.Cache, new(Cache)).decoded,

		Checkout: o.Checkout,
		Confined: o.Confined,
	}
	for _, v := range o.Vars {
		settings.Vars = append(settings.Vars, eval.Var(v))
	}
	return settings, nil
}
