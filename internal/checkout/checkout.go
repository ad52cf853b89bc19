// Package checkout tells what lies inside a checkout from what lies outside it.
//
// A checkout is the files of a repository, which a stranger may have written. Its
// links must not choose text to print or a folder to delete elsewhere on the machine.
package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/text"
)

// IsTop reports whether dir is the top of one of the user's repositories. Only a
// ".git" counts, since git never checks out a file of that name. An archive can
// bring one, so none counts in the folders that modules are downloaded to.
func IsTop(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return false
	}
	slashed := filepath.ToSlash(dir)
	return !strings.Contains(slashed, "/.terraform/modules/") && !strings.Contains(slashed, "/.terragrunt-cache/")
}

// Top returns the top of the repository that dir is in, without links, or "".
func Top(dir string) string {
	dir = physical(dir)
	for !IsTop(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
	return dir
}

// Holds reports whether path is in top once its links are followed. Top has no links.
// Git's own folder is no part of a checkout: its config may hold a token.
func Holds(top, path string) bool { return HoldsResolved(top, physical(path)) }

// HoldsResolved is [Holds] for an absolute path that has no links. It looks at no file.
func HoldsResolved(top, path string) bool {
	rel, err := filepath.Rel(top, path)
	isGits := strings.Contains("/"+strings.ToLower(filepath.ToSlash(rel))+"/", "/.git/")
	return err == nil && filepath.IsLocal(rel) && !isGits
}

func physical(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return fsx.Resolve(path)
}

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// LinkAbove returns the nearest link among the folders between base and path, or "".
func LinkAbove(base, path string) string {
	for dir := filepath.Dir(path); len(dir) > len(base); dir = filepath.Dir(dir) {
		if IsLink(dir) {
			return dir
		}
	}
	return ""
}

// LeavesRepository reports whether path is a link in a repository that leads out of it.
func LeavesRepository(path string) bool {
	if !IsLink(path) {
		return false
	}
	top := Top(filepath.Dir(path))
	return top != "" && !Holds(top, path)
}

// CheckLink returns the error of [Outside] if path is a link that leaves its repository.
func CheckLink(path string) error {
	if !LeavesRepository(path) {
		return nil
	}
	return Outside(path, Top(filepath.Dir(path)))
}

// Outside returns the error for a path that a command which only reports may not follow.
func Outside(name, top string) error {
	remedy := "move the file into the checkout"
	if !IsTop(top) {
		remedy += ", or start in a folder that holds both the file and the root module, and use -chdir"
	}
	return fmt.Errorf("%s leads out of the checkout at %s, and a command that only reports reads nothing there; %s",
		text.Line(name), text.Line(top), remedy)
}

// Conceal returns an error that quotes nothing in the place of err, and that still
// answers [errors.Is]. Subject says what is at fault.
func Conceal(subject string, err error) error {
	if err == nil {
		return nil
	}
	return &concealed{subject, err}
}

// ConcealLinked is [Conceal] for a fault in the content of a file. It applies if the
// file is a link that leaves its repository or, where there is none, its folder.
func ConcealLinked(path string, err error) error {
	if err == nil || !IsLink(path) {
		return err
	}
	dir := physical(filepath.Dir(path))
	if Holds(cmp.Or(Top(dir), dir), path) {
		return err
	}
	return Conceal(text.Line(path)+" is a link to a file that is not valid", err)
}

// A concealed error has no Unwrap, since callers print the causes that they find.
type concealed struct {
	subject string
	cause   error
}

func (c *concealed) Error() string {
	return c.subject + "; the details are not shown, since they may quote a file outside the checkout. " +
		"Correct that file, or copy it into the checkout to see them"
}

func (c *concealed) Is(target error) bool { return errors.Is(c.cause, target) }

// Foreign returns the error for something behind a link that no install is known to have made.
func Foreign(path, link string) error {
	return fmt.Errorf("%s is behind the link %s, and nothing shows that tfdeps or the real tool put it there, "+
		"so it is left alone. Remove the link if it is not yours, or else move that out of the way",
		text.Line(path), text.Line(link))
}
