package cliconfig

import (
	"bytes"
	"errors"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/provider"
)

// The real tools report a fault in the CLI configuration and go on without the faulty
// part. So does Load, with one exception. Without a provider_installation or host block,
// packages would come from a source that the user has ruled out. A fault that loses
// such a block is therefore an error.

// errNoDir is the caller's fault and not the file's, so it is never just a warning.
var errNoDir = errors.New("no working directory was given")

// errOtherDialect is never just a warning either. The dialect may be a guess, and a
// wrong one must not take a tofu user past their mirror.
var errOtherDialect = errors.New("oci_mirror is a method of tofu, and the dialect is terraform")

// tolerate runs decode, and turns its fault into a warning. It reports whether there
// was none. After a fault, decode must leave the configuration as it was.
func (l *loader) tolerate(what string, decode func()) bool {
	if l.err != nil {
		return false
	}
	decode()
	if l.err == nil {
		return true
	}
	l.skip(what, l.err)
	return false
}

// skip warns that something is left out because of err, unless err must stop the loading.
func (l *loader) skip(what string, err error) {
	if errors.Is(err, errNoDir) || errors.Is(err, errOtherDialect) || errors.Is(err, provider.ErrLimit) {
		l.err = err
		return
	}
	l.err = nil
	l.warn(what+" is ignored", err.Error())
}

var (
	commentLine = lazyregexp.New(`(?m)^\s*(#|//)[^\r\n]*`)
	sourceBlock = lazyregexp.New(`(?i)provider_installation|\bhost"?\s*["“'{=:]|\bservices\b`)
)

// mayChooseSources reports whether a file that cannot be parsed seems to say where packages come from.
func mayChooseSources(src []byte) bool {
	src = bytes.ReplaceAll(src, []byte{0}, nil) // This makes UTF-16 readable.
	return sourceBlock.Match(commentLine.ReplaceAll(src, nil))
}
