package lockfile

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// An edit replaces the bytes from start to end by text.
type edit struct {
	start, end int
	text       string
	verbatim   bool // The text has its line endings already.
}

// patch returns old with as few blocks changed as will make it say what f says.
func (f *File) patch(name string, old []byte) ([]byte, error) {
	was, spans, err := parseHCL(name, old)
	if err != nil {
		return nil, err
	}
	src := text.TrimBOM(string(old))
	if strings.TrimSpace(src) == "" {
		return f.Format(), nil
	}
	var edits []edit
	kept := map[provider.Addr]span{}
	for _, s := range spans {
		e, ok := f.entries()[s.addr]
		if !ok {
			edits = append(edits, removal(src, s))
			continue
		}
		kept[s.addr] = s
		if block := formatEntry(s.addr, e); block != formatEntry(s.addr, was.Providers[s.addr]) {
			edited, inPlace := editInPlace(src[s.start:s.end], s.addr, was.Providers[s.addr], e)
			if inPlace {
				block = edited
			}
			edits = append(edits, edit{start: s.start, end: s.end, text: block, verbatim: inPlace})
		}
	}
	// A new block follows the one that sorts before it, or else the header.
	at := endOfHeader(src)
	for _, addr := range f.Addrs() {
		if s, ok := kept[addr]; ok {
			at = endOfBlockLine(src, s.end)
		} else {
			edits = append(edits, insertion(src, at, formatEntry(addr, f.Providers[addr])))
		}
	}
	bom := old[:len(old)-len(src)]
	return append(bytes.Clone(bom), apply(src, edits)...), nil
}

// removal takes out a block. If the block has its lines to itself, they go too,
// with one blank line before them.
func removal(src string, s span) edit {
	before := strings.TrimRight(src[:s.start], " \t")
	rest, _, _ := strings.Cut(src[s.end:], "\n")
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	endsLine := strings.TrimSpace(rest) == ""
	if !startsLine || !endsLine {
		return edit{start: s.start, end: s.end}
	}
	start := len(before)
	if strings.HasSuffix(before, "\n\n") {
		start--
	} else if strings.HasSuffix(before, "\n\r\n") {
		start -= 2
	}
	return edit{start: start, end: min(s.end+len(rest)+1, len(src))}
}

// insertion adds a block at the start of src or at the end of a line.
func insertion(src string, at int, block string) edit {
	switch {
	case at == 0:
		block += "\n\n"
	case src[at-1] == '\n':
		block = "\n" + block + "\n"
	default:
		block = "\n\n" + block
	}
	return edit{start: at, end: at, text: block}
}

// endOfHeader returns where the line after the header starts, or 0 without one.
func endOfHeader(src string) int {
	end, seen := 0, false
	for line := range strings.Lines(src) {
		trimmed := strings.TrimSpace(line)
		inHeader := strings.HasPrefix(trimmed, headerStart) || trimmed == headerEnd
		leadingBlank := !seen && trimmed == ""
		if !inHeader && !leadingBlank {
			break
		}
		end += len(line)
		seen = seen || inHeader
	}
	if !seen {
		return 0
	}
	return end
}

// endOfBlockLine returns where the line after the end of a block or an argument starts.
// If a comment there may run on over several lines, it returns that end.
func endOfBlockLine(src string, end int) int {
	rest, _, _ := strings.Cut(src[end:], "\n")
	if strings.HasPrefix(strings.TrimSpace(rest), "/*") {
		return end
	}
	return min(end+len(rest)+1, len(src))
}

// apply makes edits that do not overlap, in the line ending of src's first line.
func apply(src string, edits []edit) string {
	newline := "\n"
	if first, _, _ := strings.Cut(src, "\n"); strings.HasSuffix(first, "\r") {
		newline = "\r\n"
	}
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
	var b strings.Builder
	done := 0
	for _, e := range edits {
		b.WriteString(src[done:e.start])
		if !e.verbatim {
			e.text = strings.ReplaceAll(e.text, "\n", newline)
		}
		b.WriteString(e.text)
		done = e.end
	}
	return b.String() + src[done:]
}
