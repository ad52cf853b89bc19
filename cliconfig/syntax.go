package cliconfig

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	"github.com/hashicorp/hcl/hcl/scanner"
	hcltoken "github.com/hashicorp/hcl/hcl/token"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A node is a value in either syntax, with its name if it is in an object. The
// block `a "b" { … }` is an object a, holding an object b that is a label.
type node struct {
	name  string
	line  int
	kind  nodeKind
	form  nodeForm
	text  string  // A string, a number or a boolean has text.
	items []*node // An object or a list has items.
}

type nodeKind int

const (
	objectNode nodeKind = iota
	listNode
	stringNode
	numberNode
	boolNode
)

// A nodeForm says how a node was written, which matters in provider_installation.
type nodeForm int

const (
	asBlock    nodeForm = iota // name { … }
	asLabelled                 // name "label" { … }
	asArgument                 // name = …
	asJSON
)

// parse parses HCL 1 or its JSON form. The library's own messages quote the
// input, which may be a token, so none of them is passed on.
func parse(src []byte) (*node, *Error) {
	// A lone carriage return ends a line too, or a first comment would hide the whole file.
	src = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.TrimBOM(string(src))))
	line := 0
	for content := range bytes.Lines(src) {
		line++
		if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return nil, &Error{Line: line, Err: errors.New("the text is not UTF-8; save the file as UTF-8")}
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(src), []byte("{")) {
		return parseJSON(src)
	}
	return parseHCL(src)
}

func parseHCL(src []byte) (root *node, fault *Error) {
	line := 1
	// The library panics on some literals that its own scanner accepts.
	defer func() {
		if recover() != nil {
			root, fault = nil, syntaxError(line, "a string or a number is malformed")
		}
	}()
	if fault := checkTokens(src, &line); fault != nil {
		return nil, fault
	}
	file, err := parser.Parse(src)
	if err != nil {
		if at, ok := errors.AsType[*parser.PosError](err); ok {
			line = at.Pos.Line
		}
		return nil, syntaxError(line, `write name = "value", name = ["a", "b"] or name { … }, `+
			`with every string in double quotes`)
	}
	return &node{line: 1, items: fromItems(file.Node.(*ast.ObjectList), &line)}, nil
}

// checkTokens bounds the parser's recursion. Counting brackets is not enough for
// that: the parser takes a "}" that stands in place of a value or a "]" for a
// mistake to pass over, and so stays in a block that looks closed.
func checkTokens(src []byte, line *int) (fault *Error) {
	s := scanner.New(src)
	s.Error = func(pos hcltoken.Pos, message string) {
		if fault == nil {
			fault = scanError(src, max(*line, pos.Line), message)
		}
	}
	var open []hcltoken.Token
	var previous hcltoken.Token
	for {
		t := s.Scan()
		*line = max(*line, t.Pos.Line)
		closes := t.Type == hcltoken.RBRACE || t.Type == hcltoken.RBRACK
		switch {
		case fault != nil:
			return fault
		case t.Type == hcltoken.COMMENT:
			continue
		case previous.Type == hcltoken.ASSIGN && (closes || t.Type == hcltoken.EOF):
			return syntaxError(previous.Pos.Line, `a value is missing after "="`)
		case t.Type == hcltoken.EOF && len(open) > 0:
			innermost := open[len(open)-1]
			return syntaxError(innermost.Pos.Line, fmt.Sprintf("this %q is never closed", innermost.Text))
		case t.Type == hcltoken.EOF:
			return nil
		case t.Type == hcltoken.LBRACE || t.Type == hcltoken.LBRACK:
			open = append(open, t)
			if len(open) > limits.Nesting {
				return tooDeep(*line)
			}
		case closes:
			opener := hcltoken.LBRACK
			if t.Type == hcltoken.RBRACE {
				opener = hcltoken.LBRACE
			}
			if len(open) == 0 || open[len(open)-1].Type != opener {
				return syntaxError(*line, fmt.Sprintf("this %q does not match an opening bracket", t.Text))
			}
			open = open[:len(open)-1]
		}
		previous = t
	}
}

// scanError rewords a message of the HCL or the JSON scanner so that it gives a remedy.
func scanError(src []byte, line int, message string) *Error {
	switch {
	case bytes.HasPrefix(src, []byte("<<<<<<< ")) || bytes.Contains(src, []byte("\n<<<<<<< ")):
		message = "the file has merge conflict markers; resolve the conflict and remove them"
	case message == "illegal char escape":
		message = `a string has an unknown escape; in a Windows path, write each \ as \\ or as /`
	case message == "literal not terminated":
		message = "a string has no closing quote"
	case strings.HasPrefix(message, "illegal char"):
		message = "a character is out of place; put strings in straight double quotes"
	}
	return syntaxError(line, message)
}

func syntaxError(line int, message string) *Error {
	return &Error{Line: max(line, 1), Err: errors.New("syntax error: " + message)}
}

func tooDeep(line int) *Error {
	return &Error{Line: line, Err: limits.TooMany("levels of nesting", limits.Nesting)}
}

// fromItems converts the library's tree to nodes. It keeps line at the token being
// read, so that parseHCL can name the place if the library panics.
func fromItems(list *ast.ObjectList, line *int) (items []*node) {
	for _, item := range list.Items {
		n := fromValue(item.Val, line)
		if item.Assign.IsValid() {
			n.form = asArgument
		}
		for i := len(item.Keys) - 1; i >= 0; i-- {
			*line = item.Keys[i].Pos().Line
			n.name = item.Keys[i].Token.Value().(string)
			n.line = *line
			if i > 0 {
				n = &node{form: asLabelled, items: []*node{n}}
			}
		}
		items = append(items, n)
	}
	return items
}

func fromValue(value ast.Node, line *int) *node {
	*line = value.Pos().Line
	n := &node{line: *line}
	switch v := value.(type) {
	case *ast.ObjectType:
		n.items = fromItems(v.List, line)
	case *ast.ListType:
		n.kind = listNode
		for _, element := range v.List {
			n.items = append(n.items, fromValue(element, line))
		}
	case *ast.LiteralType:
		switch v.Token.Type {
		case hcltoken.BOOL:
			n.kind, n.text = boolNode, v.Token.Text
		case hcltoken.NUMBER, hcltoken.FLOAT:
			n.kind, n.text = numberNode, v.Token.Text
		default:
			n.kind, n.text = stringNode, v.Token.Value().(string)
		}
	}
	return n
}
