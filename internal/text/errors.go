package text

import (
	"io/fs"
	"os"
	"strings"
)

// EscapeNames returns err with these names escaped in its message, as by [Line], and
// likewise the paths of the file system's errors within it. A message may have several
// lines, so a line break in a name could otherwise pass for one of the message's own.
func EscapeNames(err error, names ...string) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, name := range append(pathsIn(err), names...) {
		// A message may give only a part of a path, so each element is looked for.
		for element := range strings.SplitSeq(name, "/") {
			if strings.ContainsFunc(element, Unsafe) {
				message = strings.ReplaceAll(message, element, Line(element))
			}
		}
	}
	if message == err.Error() {
		return err
	}
	return &escaped{message, err}
}

func pathsIn(err error) []string {
	switch e := err.(type) { //nolint:errorlint // This is the walk through the wrapped errors.
	case *fs.PathError:
		return []string{e.Path}
	case *os.LinkError:
		return []string{e.Old, e.New}
	case interface{ Unwrap() error }:
		return pathsIn(e.Unwrap())
	case interface{ Unwrap() []error }:
		var paths []string
		for _, part := range e.Unwrap() {
			paths = append(paths, pathsIn(part)...)
		}
		return paths
	}
	return nil
}

type escaped struct {
	message string
	cause   error
}

func (e *escaped) Error() string { return e.message }

func (e *escaped) Unwrap() error { return e.cause }
