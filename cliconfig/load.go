package cliconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// Options say whose configuration to load. With the zero value no file is read.
type Options struct {
	Dialect provider.Dialect
	// Env is the environment, as [os.Environ] gives it. Nil is an empty one. The
	// home folder is its HOME, or on Windows its APPDATA.
	Env []string
	// AccountHome lets Load ask the system for the home folder of the account
	// that runs the process, as the real tools do: if HOME is empty, and always
	// on Windows. Leave it off when Env is somebody else's.
	AccountHome bool
	// Dir is the working directory. Relative paths in the configuration start
	// there, and are errors if it is "".
	Dir string
	// StartDir is the working directory before any -chdir, where a relative
	// TF_CLI_CONFIG_FILE starts. The default is Dir.
	StartDir string
	// Platform chooses among the locations for Windows, macOS and other systems,
	// and the folder of a credentials helper. The default is the current one.
	Platform provider.Platform
}

// A loader builds a Config from files and variables. It keeps the first error,
// after which what it builds no longer matters.
type loader struct {
	Options
	env    env.List
	home   string // It is "" if there is no home folder.
	config *Config
	err    error

	file   string // This file is being read.
	isMain bool
	first  map[string]string // This says where each block that may appear only once was seen.
}

// Load reads the configuration. A faulty part is left out with a warning, unless
// that would lose a provider_installation or host block, which is an [*Error].
// Load changes nothing on disk and runs no program.
func Load(opts Options) (*Config, error) {
	l := newLoader(opts)
	l.readFiles()
	if l.err == nil {
		l.readVariables()
	}
	if l.err == nil {
		l.checkPluginCache()
	}
	if l.err != nil {
		return nil, l.err
	}
	if !l.config.Explicit {
		l.config.ImpliedMirrors = l.impliedMirrors()
	}
	if h := l.config.credentials.helper; h != nil {
		h.program = findHelper(h.name, l.helperDirs())
	}
	return l.config, nil
}

func newLoader(opts Options) *loader {
	if opts.Platform == (provider.Platform{}) {
		opts.Platform = provider.CurrentPlatform()
	}
	l := &loader{Options: opts, env: opts.Env, first: map[string]string{}, config: &Config{
		Hosts:        map[provider.Host]map[string]string{},
		DevOverrides: map[provider.Addr]string{},
		credentials:  &credentials{tokens: map[provider.Host]token{}},
		origins:      map[string]string{},
	}}
	l.home = l.findHome()
	return l
}

func (l *loader) readFiles() {
	ignored := l.env.Get("TOFU_CLI_CONFIG_FILE")
	if ignored != "" && ignored != l.env.Get("TF_CLI_CONFIG_FILE") {
		l.warn("TOFU_CLI_CONFIG_FILE", "this variable is ignored, as it is by tofu; set TF_CLI_CONFIG_FILE")
	}
	for _, variable := range []string{"TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"} {
		if named := l.env.Get(variable); named != "" {
			l.readNamedFile(variable, named)
			return
		}
	}
	if main := l.mainFile(); main != "" {
		l.readFile(main, true)
	}
	for _, path := range l.folderFiles() {
		l.readFile(path, false)
	}
}

func (l *loader) readNamedFile(variable, named string) {
	path, err := absolute(cmp.Or(l.StartDir, l.Dir), named)
	if err != nil {
		l.err = fmt.Errorf("%s: %w", variable, err)
		return
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		l.warn(variable, path+" does not exist, so no CLI configuration is read")
		return
	}
	l.readFile(path, true)
}

func (l *loader) readFile(path string, isMain bool) {
	if l.err != nil {
		return
	}
	read := limits.ReadFile
	if isMain { // It may be /dev/null or a pipe.
		read = limits.ReadNamed
	}
	src, err := read(path, limits.Settings)
	if err != nil {
		l.skip("a file of the CLI configuration", err)
		return
	}
	root, fault := parse(src)
	if fault != nil {
		fault.File = path
		l.err = fault
		if !mayChooseSources(src) {
			l.skip("a file of the CLI configuration", fault)
		}
		return
	}
	l.file, l.isMain = path, isMain
	l.config.Files = append(l.config.Files, path)
	l.decodeFile(root)
}

// readVariables applies the environment, which wins over files.
func (l *loader) readVariables() {
	c := l.config
	if dir := l.env.Get("TF_PLUGIN_CACHE_DIR"); dir != "" {
		c.origins["plugin_cache_dir"] = "TF_PLUGIN_CACHE_DIR"
		c.PluginCacheDir = dir
	}
	const mayBreak = "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"
	if value := l.env.Get(mayBreak); value != "" && value != "0" {
		c.PluginCacheMayBreakLock = true
		c.origins[mayBreakSetting] = mayBreak
	}
	if n, ok := l.positive("TF_REGISTRY_DISCOVERY_RETRY", "retry_count"); ok {
		c.Retries = n
	}
	if n, ok := l.positive("TF_REGISTRY_CLIENT_TIMEOUT", "request_timeout_seconds"); ok {
		c.Timeout = seconds(n)
	}
	if l.Dialect == provider.Tofu {
		c.DownloadRetries, _ = l.positive("TF_PROVIDER_DOWNLOAD_RETRY", "download_retry_count")
	}
	c.credentials.readVariables(l.env)
	if c.credentials.helper != nil {
		c.credentials.helper.timeout = c.Timeout
	}
}

// positive reads a variable that counts only if it is a whole number above zero.
func (l *loader) positive(variable, setting string) (int, bool) {
	value := l.env.Get(variable)
	n, err := strconv.Atoi(value)
	if err != nil || n <= 0 {
		if value != "" {
			l.warn(variable, "it is ignored, because it is not a whole number above zero")
		}
		return 0, false
	}
	l.config.origins[setting] = variable
	return n, true
}

func seconds(n int) time.Duration { return time.Duration(min(n, math.MaxInt32)) * time.Second }

func (l *loader) checkPluginCache() {
	if l.config.PluginCacheDir == "" {
		return
	}
	origin := l.config.origins["plugin_cache_dir"]
	dir, err := absolute(l.Dir, l.config.PluginCacheDir)
	if err != nil {
		l.err = fmt.Errorf("%s: %w", text.Line(origin), err)
		return
	}
	l.config.PluginCacheDir = dir
	info, err := os.Stat(dir)
	if err != nil {
		l.warn(origin, "the plugin cache "+dir+" does not exist yet, and is created when it is first used")
	} else if !info.IsDir() {
		l.warn(origin, "the plugin cache "+dir+" is not a folder, so it is not used")
		l.config.PluginCacheDir = ""
	}
}

func (l *loader) warn(origin, message string) {
	l.config.Warnings = append(l.config.Warnings, text.Line(origin+": "+message))
}

func absolute(dir, path string) (string, error) {
	switch {
	case filepath.IsAbs(path):
	case dir == "":
		return "", fmt.Errorf("the path %q is relative, and %w", path, errNoDir)
	case os.IsPathSeparator(path[0]): // On Windows, such a path starts at the top of the current drive.
		path = filepath.VolumeName(dir) + path
	default:
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}
