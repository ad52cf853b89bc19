package lockfile

import (
	"bytes"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// parseAsWritten reads a file that is still exactly as a tool wrote it, as
// nearly all are, many times faster than the HCL parser does. It returns nil for
// any other. It only picks the strings out of the lines: the proof that it read
// them rightly is that formatting the result gives src again.
func parseAsWritten(src []byte) *File {
	f := &File{Dialect: headerDialect(src), Providers: map[provider.Addr]Entry{}}
	if f.Dialect == "" {
		return nil
	}
	var addr provider.Addr
	var e Entry
	for line := range strings.Lines(string(src)) {
		start, rest, _ := strings.Cut(line, `"`)
		value, _, _ := strings.Cut(rest, `"`)
		var err error
		switch start {
		case "provider ":
			e = Entry{}
			addr, err = parseAddr(value)
		case "  version = ", "  version     = ":
			e.Version, err = parseVersion(value)
		case "  constraints = ":
			e.Constraints, err = parseConstraints(value)
		case "    ":
			var h hashes.Hash
			h, err = hashes.Parse(value)
			e.Hashes = append(e.Hashes, h)
		case "}\n":
			f.Providers[addr] = e
		}
		if err != nil || !isPlain(value) {
			return nil
		}
	}
	if !bytes.Equal(f.Format(), src) {
		return nil
	}
	return f
}
