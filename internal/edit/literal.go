package edit

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A Splice replaces some bytes of a file.
type Splice struct {
	Start, End int
	Text       string
}

// A Literal is a value that is written out in a file: a quoted string in either
// syntax, a heredoc or a number.
type Literal struct {
	Value string
	// offsets has the place in the file of each byte of Value, and then of its end.
	offsets  []int
	isNumber bool
}

var (
	numberSyntax = lazyregexp.New(`^\d+(\.\d+)?$`)
	tagSyntax    = lazyregexp.New(`[\w./+-]*\d+\.\d+[\w.+-]*\b|\bv\d+\b`)
	commentStart = lazyregexp.New(`^[ \t)}]*(#|//|/\*)`)
)

// ReadLiteral reads the expression between two offsets, which are counted from after
// any byte-order mark. It reports false if the value is computed.
func ReadLiteral(src []byte, start, end int) (Literal, bool) {
	mark := len(src) - len(text.TrimBOM(src))
	start, end = start+mark, end+mark
	if end > len(src) {
		return Literal{}, false
	}
	raw := strings.TrimLeft(string(src[start:end]), "( \t\r\n")
	start = end - len(raw)
	raw = strings.TrimRight(raw, ") \t\r\n")
	switch {
	case strings.Contains(raw, "${"), strings.Contains(raw, "%{"):
		return Literal{}, false
	case numberSyntax.MatchString(raw):
		l := verbatim(raw, start)
		l.isNumber = true
		return l, true
	case strings.HasPrefix(raw, "<<"):
		first, last := strings.Index(raw, "\n")+1, strings.LastIndex(raw, "\n")
		if last < first {
			return Literal{}, false
		}
		return verbatim(strings.TrimSuffix(raw[first:last], "\r"), start+first), true
	case len(raw) >= 2 && raw[0] == '"' && raw[len(raw)-1] == '"':
		return unquote(raw[1:len(raw)-1], start+1)
	}
	return Literal{}, false
}

func verbatim(value string, start int) Literal {
	l := Literal{Value: value}
	for i := range len(value) + 1 {
		l.offsets = append(l.offsets, start+i)
	}
	return l
}

func unquote(body string, start int) (Literal, bool) {
	var value []byte
	var offsets []int
	for rest := body; rest != ""; {
		at := start + len(body) - len(rest)
		if strings.HasPrefix(rest, `\/`) { // Only JSON has this escape.
			rest = rest[1:]
		}
		r, _, tail, err := strconv.UnquoteChar(rest, '"')
		if err != nil { // A bare quotation mark means that several strings make up an expression.
			return Literal{}, false
		}
		value = append(value, string(r)...)
		for len(offsets) < len(value) {
			offsets = append(offsets, at)
		}
		rest = tail
	}
	return Literal{Value: string(value), offsets: append(offsets, start+len(body))}, true
}

// Set returns the splices that give the literal another value. What the two values have
// in common around each comma keeps its spelling. The rest must need no escapes.
func (l Literal) Set(value string) []Splice {
	if l.isNumber && value != l.Value { // As a number, 2.10 would mean 2.1.
		return []Splice{{l.offsets[0], l.offsets[len(l.Value)], strconv.Quote(value)}}
	}
	olds, news := strings.Split(l.Value, ","), strings.Split(value, ",")
	if len(olds) != len(news) {
		olds, news = []string{l.Value}, []string{value}
	}
	var splices []Splice
	at := 0
	for i, old := range olds {
		start, end, changed := at, at+len(old), news[i]
		for start < end && changed != "" && l.Value[start] == changed[0] {
			start++
			changed = changed[1:]
		}
		for start < end && changed != "" && l.Value[end-1] == changed[len(changed)-1] {
			end--
			changed = changed[:len(changed)-1]
		}
		if old != news[i] {
			splices = append(splices, Splice{l.offsets[start], l.offsets[end], changed})
		}
		at += len(old) + len(",")
	}
	return splices
}

// TagsInComment returns the words that look like a release's tag in a comment after l,
// on the same line.
func (l Literal) TagsInComment(src []byte) []Literal {
	start := min(l.offsets[len(l.Value)]+len(`"`), len(src))
	line, _, _ := bytes.Cut(src[start:], []byte("\n"))
	at := len(commentStart.FindString(string(line)))
	if at == 0 {
		return nil
	}
	var tags []Literal
	for {
		rest := string(line[at:])
		tag := tagSyntax.FindString(rest)
		if tag == "" {
			return tags
		}
		at += strings.Index(rest, tag)
		tags = append(tags, verbatim(tag, start+at))
		at += len(tag)
	}
}
