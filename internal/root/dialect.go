package root

import (
	"bytes"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// originDefault is the origin of a dialect that nothing named.
const originDefault = "default"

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
	if requirements.HasTofuFiles(r.Dir) {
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
		lock, _ = lockfile.Parse(lockfile.Name, header)
	}
	if lock == nil {
		return ""
	}
	return lock.Dialect
}
