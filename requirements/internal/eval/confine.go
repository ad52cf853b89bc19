package eval

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// This file holds the rules for what a configuration reads outside its checkout.
// A confined Root refuses to. Any other does as the real tools do, and afterwards
// conceals the errors that may quote what it read.

// bounds are where a Root's checkout ends, and whether that has been passed.
type bounds struct {
	top          string // absolute, with no symbolic links
	isRepository bool
	confined     bool

	readOutside atomic.Bool
	// refusal is a function's first. It is kept so that "try" cannot swallow it, and
	// choose another source than the real tools would. Root.evaluating guards it.
	refusal error
}

func (r *Root) findBounds() {
	if r.Disk.IsMounted() { // Like a repository, it shows exactly how far the user's files reach.
		r.bounds.top = disk.MountPoint()
		r.bounds.isRepository = true
		r.bounds.confined = true
		return
	}
	repository := checkout.Top(cmp.Or(r.Checkout, r.Dir))
	r.bounds.isRepository = repository != ""
	r.bounds.top = cmp.Or(repository, fsx.Resolve(cmp.Or(r.Checkout, r.Dir)))
	r.bounds.confined = r.Confined || r.Lenient && r.bounds.isRepository
}

// ReadOutside reports whether anything has been read from outside the checkout.
func (r *Root) ReadOutside() bool { return r.bounds.readOutside.Load() }

// Holds reports whether an absolute path is in the checkout, once its links are followed.
func (r *Root) Holds(path string) bool {
	return r.Disk.Holds(r.bounds.top, path) || r.Disk.Holds(r.Dir, path)
}

// spells reports whether an absolute path is in the checkout, going by its name alone.
func (r *Root) spells(path string) bool {
	return fsx.Within(r.bounds.top, path) || fsx.Within(r.Dir, path)
}

// leave is called before something outside the checkout is read.
func (r *Root) leave(name string) error {
	if r.Disk.IsMounted() {
		return fmt.Errorf("%s leads out of the file system that was given, or into git's own folder; "+
			"name a file of the checkout", name)
	}
	if r.bounds.confined {
		return checkout.Outside(name, r.bounds.top)
	}
	r.bounds.readOutside.Store(true)
	return nil
}

// Follow reports whether a link takes an absolute path out of the checkout. That is
// an error for a confined Root.
func (r *Root) Follow(path string) (leaves bool, err error) {
	if !r.spells(path) || r.Holds(path) {
		return false, nil
	}
	if info, err := r.Disk.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false, nil // Opening it fails, with an error that quotes nothing.
	}
	// With no repository, nothing shows how far the user's tree reaches, and roots often share files.
	if !r.bounds.isRepository && isConfiguration(path) && isConfiguration(fsx.Resolve(path)) {
		r.bounds.readOutside.Store(true)
		return true, nil
	}
	return true, r.leave("the link")
}

// isConfiguration reports whether path is named like a module's file or a test file.
func isConfiguration(path string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(path, ".json"), ".hcl")
	return slices.Contains([]string{".tf", ".tofu", ".tftest", ".tofutest"}, filepath.Ext(name))
}

// reach is called before a function looks at an absolute path. A module that lies
// outside the checkout, as a fetched one may, can also read its own folder.
func (s *Scope) reach(path string) error {
	if s.root.Holds(path) || s.home != "" && s.root.Disk.Holds(s.home, path) {
		return nil
	}
	// The path is not named, since it may be made of sensitive values.
	err := s.root.leave("the path given to a file function")
	s.root.bounds.refusal = cmp.Or(s.root.bounds.refusal, err)
	return err
}

// homeOf returns the home of a module in dir that s calls.
func (s *Scope) homeOf(dir string) string {
	switch {
	case s.root.spells(dir):
		return ""
	case s.home != "" && fsx.Within(s.home, dir):
		return s.home
	}
	return dir
}

// LinksOut reports whether one of the module's files is a link out of the checkout.
func (s *Scope) LinksOut() bool { return s.linksOut.Load() }

// fault returns the first fault of m, which is the module of s, in a form that is fit to show.
func (s *Scope) fault(m *decode.Module) error {
	for _, name := range m.Links {
		leaves, err := s.root.Follow(filepath.Join(s.Dir, name))
		if err != nil {
			return place.Whole(name).In(s.Path).Errorf("%w", err)
		}
		if leaves {
			s.linksOut.Store(true)
		}
	}
	err := place.Locate(s.Path, m.Err)
	isOutside := s.home != "" && !s.remote && s.root.bounds.isRepository
	if s.LinksOut() || isOutside {
		return Conceal("the module is not valid", err)
	}
	return err
}

// Conceal is [checkout.Conceal] for an error whose place can still be shown.
func Conceal(subject string, err error) error {
	err = place.Locate(".", err)
	if located, ok := errors.AsType[*place.Error](err); ok {
		return located.At.Errorf("%w", checkout.Conceal(subject, err))
	}
	return checkout.Conceal(subject, err)
}
