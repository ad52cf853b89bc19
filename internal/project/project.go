// Package project reads what a team shares in .tfdeps.hcl: the dialect, the
// platforms, the excluded folders and the policy. It also reads the files of
// version managers, for the tool that they name. Start with [Finder.Find];
// [ReadPolicy] reads a policy that comes from outside the repository.
//
//	format_version = 1 # optional
//	dialect        = "tofu"
//	platforms      = ["linux_amd64", "darwin_arm64"]
//	exclude        = ["tests/**"]
//
//	policy {
//	  allow               = ["hashicorp/*", "example.com/acme/*"]
//	  min_tier            = "self-signed" # or "partner", "official"
//	  allow_unsigned      = false
//	  allow_dev_overrides = false
//	  min_age             = "7d"
//	  min_age_exempt      = ["example.com/acme/*", "hashicorp/aws@6.2.1"]
//
//	  pin "example.com/acme/*" {
//	    fingerprints = ["0123 4567 89AB CDEF 0123  4567 89AB CDEF 0123 4567"]
//	  }
//	}
//
// A pull request can edit the file, so it names no program, credential or source.
package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// FileName is the name of a settings file.
const FileName = ".tfdeps.hcl"

// Settings are what applies to one root module.
type Settings struct {
	// Dialect is the nearest one, set in DialectFile. Both are "" if there is none.
	Dialect     provider.Dialect
	DialectFile string
	// Platforms are those of PlatformsFile, the nearest file that has the setting,
	// sorted and without repeats. An empty list there undoes those further up.
	Platforms     []provider.Platform
	PlatformsFile string
	// Files are all that were read, nearest first.
	Files []string
	// Managed is the tool that the nearest files of a version manager name, and
	// ManagedFile is one of them. If they name both tools, Managed is "".
	Managed     provider.Dialect
	ManagedFile string

	policies []policy
	exclude  []Glob // These are one file's own, and are not inherited.
}

// Policies returns every policy block of the files, nearest first. All of them
// apply. A pattern without a host means the dialect's registry in allow, and
// both public registries in every other rule.
func (s *Settings) Policies(d provider.Dialect) ([]verify.Policy, error) {
	var all []verify.Policy
	for _, p := range s.policies {
		resolved, err := p.resolve(d)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.rules.Name, err)
		}
		all = append(all, resolved)
	}
	return all, nil
}

// inherit adds the settings of a file that is further up.
func (s *Settings) inherit(outer *Settings) {
	if s.DialectFile == "" {
		s.Dialect, s.DialectFile = outer.Dialect, outer.DialectFile
	}
	if s.PlatformsFile == "" {
		s.Platforms, s.PlatformsFile = slices.Clone(outer.Platforms), outer.PlatformsFile
	}
	if s.ManagedFile == "" {
		s.Managed, s.ManagedFile = outer.Managed, outer.ManagedFile
	}
	s.Files = append(s.Files, outer.Files...)
	s.policies = append(s.policies, outer.policies...)
}

// A Finder finds settings, and looks at each folder once however many roots are
// below it. The zero value is ready, and it is safe for concurrent use.
type Finder struct {
	tops  memo.Map[string, string]
	files memo.Map[string, *Settings]
}

// Find returns the settings of the root module in dir. It reads the files from
// there up to the top of the repository, which is the folder that has a ".git".
// Outside a repository it stops at start, the folder where the command was
// started; if dir is not below that, only dir counts.
//
// A relative dir starts at start. Links are resolved first, so a folder has the
// same settings by whichever path it is reached.
func (f *Finder) Find(dir, start string) (*Settings, error) {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(start, dir)
	}
	dir, err := physical(dir)
	if err != nil {
		return nil, err
	}
	settings := &Settings{}
	for _, above := range f.folders(dir, start) {
		own, err := f.own(above)
		if err != nil {
			return nil, err
		}
		settings.inherit(own)
	}
	return settings, nil
}

// Top returns the folder at which [Finder.Find] stops. Dir is absolute.
func (f *Finder) Top(dir, start string) string {
	folders := f.folders(fsx.Resolve(dir), start)
	return folders[len(folders)-1]
}

// folders returns dir and those above it whose files apply to it, nearest first.
func (f *Finder) folders(dir, start string) []string {
	top := f.RepositoryTop(dir)
	if top == "" {
		top = outermost(dir, start)
	}
	all := []string{dir}
	for dir != top {
		dir = filepath.Dir(dir)
		all = append(all, dir)
	}
	return all
}

// own returns what the files of one folder say.
func (f *Finder) own(dir string) (*Settings, error) {
	return f.files.Do(context.Background(), dir, func() (*Settings, error) {
		s, err := readFolder(dir)
		if err != nil {
			return nil, err
		}
		s.Managed, s.ManagedFile = readVersionFiles(dir)
		return s, nil
	})
}

// RepositoryTop returns the top of the repository that dir is in, or "".
func (f *Finder) RepositoryTop(dir string) string {
	top, _ := f.tops.Do(context.Background(), dir, func() (string, error) {
		if checkout.IsTop(dir) {
			return dir, nil
		}
		if parent := filepath.Dir(dir); parent != dir {
			return f.RepositoryTop(parent), nil
		}
		return "", nil
	})
	return top
}

// outermost returns the folder at or above dir that is start, or else dir.
func outermost(dir, start string) string {
	want, err := os.Stat(start)
	if err != nil {
		return dir
	}
	for above := dir; ; above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && os.SameFile(info, want) {
			return above
		}
		if above == filepath.Dir(above) {
			return dir
		}
	}
}

// readFolder reads a folder's own settings, which are empty if it has no file. A
// broken link is an error, since passing over it would drop a policy.
func readFolder(dir string) (*Settings, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return &Settings{}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a readable file, nor a link to one", path), err)
	}
	return readFile(path, false)
}

// physical returns the absolute path of dir, with all links resolved.
func physical(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
