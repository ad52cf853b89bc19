package lockfile

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	headerStart = `# This file is maintained automatically by "`
	headerEnd   = "# Manual edits may be lost in future updates."
)

// Format returns the bytes that the real tool of f's dialect writes.
func (f *File) Format() []byte {
	var dialect provider.Dialect
	if f != nil {
		dialect = f.Dialect
	}
	var b bytes.Buffer
	b.WriteString(header(dialect.String() + " init"))
	for _, addr := range f.Addrs() {
		b.WriteString("\n" + formatEntry(addr, f.Providers[addr]) + "\n")
	}
	return b.Bytes()
}

func header(command string) string {
	return headerStart + command + "\".\n" + headerEnd + "\n"
}

// headerDialect returns the tool that the first line of src names, if any.
func headerDialect(src []byte) provider.Dialect {
	src = bytes.TrimLeft(text.TrimBOM(src), " \t\r\n")
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		if bytes.HasPrefix(src, []byte(headerStart+d.String()+` init"`)) {
			return d
		}
	}
	return ""
}

// formatEntry returns one block, with no newline after it.
func formatEntry(addr provider.Addr, e Entry) string {
	var b strings.Builder
	b.WriteString("provider " + quote(addr.String()) + " {\n")
	writeArguments(&b, argument{"version", e.Version.String()}, argument{"constraints", e.Constraints.String()})
	if sorted := hashes.NewSet(e.Hashes...); len(sorted) > 0 {
		b.WriteString("  hashes = " + formatList(sorted, "  ") + "\n")
	}
	b.WriteString("}")
	return b.String()
}

// formatList returns a list with one hash to a line, for an argument with this indent.
func formatList(list hashes.Set, indent string) string {
	var b strings.Builder
	b.WriteString("[\n")
	for _, h := range list {
		b.WriteString(indent + indent + quote(string(h)) + ",\n")
	}
	b.WriteString(indent + "]")
	return b.String()
}

type argument struct{ name, value string }

// writeArguments writes those that have a value, with their "=" lined up.
func writeArguments(b *strings.Builder, args ...argument) {
	width := 0
	for _, arg := range args {
		if arg.value != "" {
			width = max(width, len(arg.name))
		}
	}
	for _, arg := range args {
		if arg.value != "" {
			fmt.Fprintf(b, "  %-*s = %s\n", width, arg.name, quote(arg.value))
		}
	}
}

// quote returns an HCL string that holds s as text, never as a template.
func quote(s string) string {
	if isPlain(s) {
		return `"` + s + `"`
	}
	var b strings.Builder
	for i, r := range s {
		switch short := strings.IndexRune("\"\\\n\r\t", r); {
		case short >= 0:
			b.WriteString(`\` + `"\nrt`[short:short+1])
		case r > 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\U%08x`, r)
		case !unicode.IsPrint(r), (r == '$' || r == '%') && strings.HasPrefix(s[i+1:], "{"):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// isPlain reports whether s is ASCII that means itself between HCL's quotes.
func isPlain(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '{' {
			return false
		}
	}
	return true
}
