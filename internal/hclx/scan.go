package hclx

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// errMalformed ends a scan at text that cannot be valid. Only what was scanned
// is then given to the parser, for its better message.
var errMalformed = errors.New("invalid syntax")

func tooDeep() error {
	return limits.TooMany("levels of nested brackets, blocks and templates", limits.Nesting)
}

// tooManyDigits refuses a number that would take quadratic time to parse.
func tooManyDigits() error { return limits.TooMany("digits in one number", limits.Digits) }

type frameKind uint8

const (
	inBody      frameKind = iota // a newline ends an item: a file, a block or an object
	inBrackets                   // a newline is white space
	inDirective                  // %{ ... }
	inQuotes
	inHeredoc
	inTemplate // a template with no delimiters
)

// A frame is one open bracket or template.
type frame struct {
	kind       frameKind
	closer     byte
	started    bool   // it has had a token
	operators  int    // in its current expression
	directives int    // open "if" and "for" directives
	marker     []byte // of a heredoc
	pieces     int64  // of a template's text so far
	textStart  int    // where the text since the last template sequence began
}

// A scanner measures how deep the parser would go. The library's lexer could
// tell too, but takes a hundred times the input's size and half of a parse's time.
type scanner struct {
	src       []byte
	pos       int
	stack     []frame
	depth     int  // frames and open directives
	operators int  // of all frames; each may add a level to the syntax tree
	blocks    int  // after an error, the parser may take each as inside the last
	afterName bool // the last token could be a block's type or label
	err       error

	copied int64 // bytes that the parser will copy to join the pieces of templates

	partSize int   // the least distance between cuts
	cuts     []int // starts of lines between top-level items
	lastCut  int
}

func (s *scanner) scan(outer frameKind) {
	s.stack = append(make([]frame, 0, 16), frame{kind: outer, started: true})
	for s.pos < len(s.src) && s.err == nil {
		if s.top().kind >= inQuotes {
			s.text()
		} else {
			s.token()
		}
	}
}

func (s *scanner) top() *frame { return &s.stack[len(s.stack)-1] }

func (s *scanner) skip(prefix string) bool {
	found := len(s.src)-s.pos >= len(prefix) && string(s.src[s.pos:s.pos+len(prefix)]) == prefix
	if found {
		s.pos += len(prefix)
	}
	return found
}

// skipTo moves to the start of the next end, and reports whether there is one.
func (s *scanner) skipTo(end string) bool {
	n := bytes.Index(s.src[s.pos:], []byte(end))
	if n >= 0 {
		s.pos += n
	}
	return n >= 0
}

func (s *scanner) push(f frame) {
	s.stack = append(s.stack, f)
	s.deepen()
}

func (s *scanner) deepen() {
	s.depth++
	if s.depth > limits.Nesting {
		s.err = tooDeep()
	}
}

func (s *scanner) pop() {
	s.endExpression()
	s.depth -= 1 + s.top().directives
	s.stack = s.stack[:len(s.stack)-1]
}

func (s *scanner) operator() {
	s.top().operators++
	s.operators++
	if s.operators > limits.Operators {
		s.err = limits.TooMany("operators in one expression", limits.Operators)
	}
}

func (s *scanner) endExpression() {
	s.operators -= s.top().operators
	s.top().operators = 0
}

// token scans one token, comment or space outside the text of a template.
func (s *scanner) token() {
	c := s.src[s.pos]
	s.pos++
	switch {
	case c == ' ' || c == '\t' || c == '\r' || c == '~':
	case c == '\n':
		if s.top().kind == inBody {
			s.endExpression()
		}
		if len(s.stack) == 1 && s.pos-s.lastCut >= s.partSize {
			s.cuts = append(s.cuts, s.pos)
			s.lastCut = s.pos
		}
	case c == '#' || c == '/' && s.skip("/"):
		if !s.skipTo("\n") {
			s.pos = len(s.src)
		}
	case c == '/' && s.skip("*"):
		if !s.skipTo("*/") || !s.skip("*/") {
			s.err = errMalformed
		}
	case isWordByte(c):
		s.word()
	default:
		s.symbol(c)
	}
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c >= 0x80
}

func (s *scanner) word() {
	start := s.pos - 1
	for s.pos < len(s.src) && isWordByte(s.src[s.pos]) {
		s.pos++
	}
	if !utf8.Valid(s.src[start:s.pos]) {
		// The library may take the next byte, even a quote, for the rest of a letter.
		s.err = errEncoding
	}
	if isDigit(s.src[start]) && s.pos-start > limits.Digits {
		s.err = tooManyDigits()
	}
	s.afterName = true
	f := s.top()
	if f.started {
		return
	}
	f.started = true
	word := s.src[start:s.pos]
	switch {
	case f.kind == inDirective:
		s.directive(string(word))
	case string(word) == "for":
		f.kind = inBrackets
	}
}

func (s *scanner) directive(keyword string) {
	template := &s.stack[len(s.stack)-2]
	switch keyword {
	case "if", "for":
		template.directives++
		s.deepen()
	case "endif", "endfor":
		if template.directives > 0 {
			template.directives--
			s.depth--
		}
	}
}

func (s *scanner) symbol(c byte) {
	s.top().started = true
	switch {
	case c == '{':
		s.openBrace()
	case c == '(':
		s.push(frame{kind: inBrackets, closer: ')'})
	case c == '[':
		s.operator() // it may be an index
		s.push(frame{kind: inBrackets, closer: ']'})
	case c == '"':
		s.push(frame{kind: inQuotes})
	case c == '<' && s.skip("<"):
		s.openHeredoc()
	case c == ',':
		s.endExpression()
	case c != '}' && c != ')' && c != ']':
		s.operator()
	case c == s.top().closer:
		s.pop()
	default:
		s.err = errMalformed
	}
	s.afterName = false
}

func (s *scanner) openBrace() {
	if s.afterName {
		s.blocks++
		if s.blocks > limits.Blocks {
			s.err = limits.TooMany("blocks in one file", limits.Blocks)
		}
	}
	s.push(frame{kind: inBody, closer: '}'})
}

func (s *scanner) openHeredoc() {
	s.skip("-")
	line, _, complete := bytes.Cut(s.src[s.pos:], []byte("\n"))
	marker := bytes.TrimSuffix(line, []byte("\r"))
	if len(bytes.TrimRight(marker, " \t")) < len(marker) && bytes.IndexByte(marker, '<') < 0 {
		s.err = errors.New("there is white space after the heredoc's opening marker; remove it")
		return
	}
	isSymbol := func(r rune) bool { return r < 0x80 && r != '-' && !isWordByte(byte(r)) }
	if !complete || bytes.ContainsFunc(marker, isSymbol) || !hclsyntax.ValidIdentifier(string(marker)) {
		s.err = errMalformed
		return
	}
	s.pos += len(line) // the newline is left, so that the first line is like any other
	s.push(frame{kind: inHeredoc, marker: marker})
}

// text scans the literal text of a template, up to a change of frame.
func (s *scanner) text() {
	f := s.top()
	f.textStart = s.pos
	for s.pos < len(s.src) && s.err == nil {
		c := s.src[s.pos]
		s.pos++
		if c == '\n' || c == '$' || c == '%' {
			s.piece(f)
		}
		switch {
		case c == '$' && !s.skip("${") && s.skip("{"):
			s.push(frame{kind: inBrackets, closer: '}'})
			return
		case c == '%' && !s.skip("%{") && s.skip("{"):
			s.push(frame{kind: inDirective, closer: '}'})
			return
		case f.kind == inQuotes && c == '\\':
			s.pos = min(s.pos+1, len(s.src))
		case f.kind == inQuotes && c == '\n':
			s.err = errMalformed
			return
		case f.kind == inQuotes && c == '"', f.kind == inHeredoc && c == '\n' && s.skipMarker(f.marker):
			s.pop()
			s.afterName = true
			return
		}
	}
}

// piece notes that the lexer starts a new token in a template's text. The parser
// joins these one at a time, and each time copies the text and the list of tokens.
func (s *scanner) piece(f *frame) {
	const tokenSize = 16
	f.pieces++
	s.copied += int64(s.pos-f.textStart) + tokenSize*f.pieces
	if s.copied > limits.TemplateCopying {
		s.err = fmt.Errorf("%w: the strings and heredocs have too many lines; move the text to a file of its own",
			limits.ErrExceeded)
	}
}

func (s *scanner) skipMarker(marker []byte) bool {
	line, _, complete := bytes.Cut(s.src[s.pos:], []byte("\n"))
	found := complete && bytes.Equal(bytes.TrimSpace(line), marker)
	if found {
		s.pos += len(line)
	}
	return found
}

// checkJSON returns the position at which src nests too deeply or has too long a number.
func checkJSON(src []byte) (pos int, err error) {
	depth, digits, quoted := 0, 0, false
	for ; pos < len(src); pos++ {
		digits++
		if quoted || !isDigit(src[pos]) {
			digits = 0
		}
		switch c := src[pos]; {
		case digits > limits.Digits:
			return pos, tooManyDigits()
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			pos++
		case quoted:
		case c == '[' || c == '{':
			depth++
			if depth > limits.Nesting {
				return pos, tooDeep()
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return 0, nil
}
