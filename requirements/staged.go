package requirements

import (
	"errors"
	"slices"
	"strings"
)

// An origin is the fetched package that a module is in. It is zero for a module
// that is reached from the root by local paths alone.
type origin struct {
	source, version string
	// renames lists temporary folders, each followed by the name that messages give it.
	// Those of the callers' packages come last.
	renames []string
}

// originOf returns the origin of a module that was resolved for a caller.
func (l *loader) originOf(resolved Resolved, caller origin) origin {
	o := caller
	if resolved.Source != "" {
		o.source, o.version = resolved.Source, resolved.Version
	}
	if resolved.StagedDir == "" {
		return o
	}
	physical, err := l.root.Disk.FollowLinks(resolved.StagedDir)
	if err != nil {
		physical = resolved.StagedDir
	}
	shown := l.root.Relative(resolved.InstallDir)
	own := []string{l.root.Relative(physical), shown, physical, shown, resolved.StagedDir, shown}
	o.renames = slices.Concat(own, caller.renames)
	return o
}

// show returns a path or a message without the names of temporary folders.
func (o origin) show(s string) string {
	if len(o.renames) == 0 {
		return s
	}
	return strings.NewReplacer(o.renames...).Replace(s)
}

// showError is [origin.show] for an error that [publicError] has returned.
func (o origin) showError(err error) error {
	message := o.show(err.Error())
	if message == err.Error() {
		return err
	}
	if e, ok := errors.AsType[*Error](err); ok && e == err { //nolint:errorlint // asks whether err itself has the place
		return &Error{File: o.show(e.File), Line: e.Line, Err: o.showError(e.Err)}
	}
	return &wrapper{message: message, cause: err}
}
