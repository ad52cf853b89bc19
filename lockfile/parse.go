package lockfile

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/hclarg"
	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// Read reads a provider lock file. If there is none, the error wraps
// [io/fs.ErrNotExist].
func Read(path string) (*File, error) {
	src, err := readFile(path)
	if err != nil {
		return nil, err
	}
	f, err := Parse(path, src)
	return f, checkout.ConcealLinked(path, err)
}

// Parse parses a provider lock, and accepts what the real tools accept, unless
// carriage returns hide entries from them. A fault is of type [*Error].
func Parse(name string, src []byte) (*File, error) {
	if len(src) <= limits.Settings {
		if f := parseAsWritten(src); f != nil {
			return f, nil
		}
	}
	f, _, err := parseHCL(name, src)
	return f, err
}

// A span is the place of an entry's block in a file, in bytes.
type span struct {
	addr       provider.Addr
	start, end int
}

// parseHCL parses any layout. Spans are in file order and do not count a BOM.
func parseHCL(name string, src []byte) (*File, []span, error) {
	if err := checkLineEnds(name, src); err != nil {
		return nil, nil, faultIn(name, err)
	}
	r, err := hclarg.Open(name, src)
	if err != nil {
		return nil, nil, faultIn(name, err)
	}
	f := &File{Dialect: headerDialect(src), Providers: map[provider.Addr]Entry{}}
	var spans []span
	content := r.Content(r.Body, &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "provider", LabelNames: []string{"address"}}, {Type: "module", LabelNames: []string{"key"}},
	}})
	for i, block := range content.Blocks {
		if block.Type == "module" {
			ignored := fmt.Errorf("this module block is ignored, and lost when the file is rewritten; "+
				"modules are locked in %s", ModulesName)
			f.Warnings = append(f.Warnings, hclarg.At(block.DefRange, ignored).Error())
			continue
		}
		addr, err := parseAddr(block.Labels[0])
		r.Fail(block.DefRange, err)
		if _, repeated := f.Providers[addr]; repeated {
			r.Fail(block.DefRange, fmt.Errorf("a second block for %s; keep one of them", addr))
		}
		f.Providers[addr] = decodeEntry(r, block.Body)
		whole := r.Body.Blocks[i].Range()
		spans = append(spans, span{addr, whole.Start.Byte, whole.End.Byte})
	}
	if r.Err() != nil {
		return nil, nil, faultIn(name, r.Err())
	}
	return f, spans, nil
}

// hiddenLine matches a line of an entry that follows a carriage return alone.
var hiddenLine = lazyregexp.New(`\r[ \t]*(provider[ \t]+"|(version|constraints|hashes)[ \t]*=|"\w+:)`)

// checkLineEnds refuses a lock whose entries an editor shows, but which the real
// tools take for part of a comment. They would install the newest releases.
func checkLineEnds(name string, src []byte) error {
	if hclx.HasOnlyCarriageReturns(src) {
		return &hclx.Fault{File: name, Line: 1, Err: hclx.ErrCarriageReturn}
	}
	if at := hiddenLine.FindIndex(src); at != nil {
		line := 1 + bytes.Count(src[:at[0]], []byte("\n"))
		return &hclx.Fault{File: name, Line: line, Err: hclx.ErrCarriageReturn}
	}
	return nil
}

func decodeEntry(r *hclarg.Reader, body hcl.Body) Entry {
	args := r.Content(body, &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "version", Required: true}, {Name: "constraints"}, {Name: "hashes"},
	}}).Attributes
	return Entry{
		Version:     hclarg.String(r, args["version"], parseVersion),
		Constraints: hclarg.String(r, args["constraints"], parseConstraints),
		Hashes:      hclarg.List(r, args["hashes"], "list at least one hash, or leave the argument out", hashes.Parse),
	}
}

func parseAddr(s string) (provider.Addr, error) {
	addr, err := provider.ParseAddr(s, provider.Terraform)
	switch {
	case err != nil:
	case strings.Count(s, "/") != 2:
		err = fmt.Errorf("the address %q must be written in full, as host/namespace/type", s)
	case addr.IsBuiltin():
		err = fmt.Errorf("%s is built in and cannot be locked; remove its block", addr)
	default:
		err = checkNormal("address", s, addr)
	}
	return addr, err
}

func parseVersion(s string) (provider.Version, error) {
	v, err := provider.ParseVersion(s)
	if err != nil {
		return v, err
	}
	return v, checkNormal("version", s, v)
}

func parseConstraints(s string) (c provider.Constraints, err error) {
	if s == "" {
		return c, nil
	}
	if c, err = provider.ParseConstraints(s); err != nil {
		return c, err
	}
	return c, checkNormal("constraints", s, c)
}

func checkNormal(what, written string, value fmt.Stringer) error {
	if normal := value.String(); normal != written {
		return fmt.Errorf("the %s %q must be written in normal form, as %q", what, written, normal)
	}
	return nil
}
