package root

import (
	"bytes"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

const (
	// originDefault is the origin of a dialect that nothing named.
	originDefault = "default"
	// originTwins is weak evidence, since a module that serves both tools has such files.
	originTwins = ".tofu files beside their .tf twins"
)

// dialectWarnings says when a root's dialect is little more than a guess.
func dialectWarnings(origin string) []string {
	if origin != originTwins {
		return nil
	}
	return []string{"The dialect is taken to be tofu only because a .tofu file stands beside its .tf twin. " +
		"Choose with -dialect=terraform or -dialect=tofu, or set dialect in " + project.FileName + "."}
}

// chooseDialect returns the tool that a root is meant for, and what said so.
func (rd *Reader) chooseDialect(r Root) (dialect provider.Dialect, origin string) {
	if rd.Dialect != "" {
		return rd.Dialect, rd.DialectOrigin
	}
	if r.Team.Dialect != "" {
		return r.Team.Dialect, r.Team.DialectFile
	}
	if ofLock := lockDialect(r); ofLock != "" {
		return ofLock, lockfile.Name
	}
	if r.Team.Managed != "" {
		return r.Team.Managed, r.Team.ManagedFile
	}
	if requirements.HasTofuFiles(r.Dir) {
		if requirements.HasOnlyTofuTwins(r.Dir) {
			return provider.Tofu, originTwins
		}
		return provider.Tofu, ".tofu files"
	}
	return provider.Terraform, originDefault
}

// lockDialect returns the tool that the lock's header names. It does so even if
// the rest cannot be parsed, since some jobs go on without the lock.
func lockDialect(r Root) provider.Dialect {
	lock := r.Lock
	if r.lockErr != nil {
		src, _ := limits.ReadFile(r.LockPath(), limits.Settings)
		src = bytes.TrimLeft(text.TrimBOM(src), " \t\r\n")
		header, _, _ := bytes.Cut(src, []byte("\n"))
		header, _, _ = bytes.Cut(header, []byte("\r"))
		lock, _ = lockfile.Parse(lockfile.Name, header)
	}
	if lock == nil {
		return ""
	}
	return lock.Dialect
}
