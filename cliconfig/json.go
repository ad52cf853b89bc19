package cliconfig

import (
	"encoding/json"

	"github.com/hashicorp/hcl/json/scanner"
	jsontoken "github.com/hashicorp/hcl/json/token"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// A jsonParser reads the JSON that the real tools accept, which allows a trailing
// comma and ignores what follows the first object. HCL 1's own parser keeps no
// lines, and silently drops all that follows a missing comma.
type jsonParser struct {
	scanner *scanner.Scanner
	token   jsontoken.Token
	line    int
	fault   *Error
}

func parseJSON(src []byte) (root *node, fault *Error) {
	p := &jsonParser{scanner: scanner.New(src), line: 1}
	// The library panics on a file that ends within an escape.
	defer func() {
		if recover() != nil {
			p.expected("a well-formed string in double quotes")
			root, fault = nil, p.fault
		}
	}()
	p.scanner.Error = func(pos jsontoken.Pos, message string) {
		p.fail(scanError(src, max(p.line, pos.Line), message))
	}
	p.next()
	if p.token.Type != jsontoken.LBRACE {
		p.expected(`"{"`)
	}
	root = p.value(1)
	if p.fault != nil {
		return nil, p.fault
	}
	return root, nil
}

func (p *jsonParser) next() {
	p.token = p.scanner.Scan()
	p.line = max(p.line, p.token.Pos.Line)
}

func (p *jsonParser) fail(fault *Error) {
	if p.fault == nil {
		p.fault = fault
	}
}

func (p *jsonParser) expected(what string) {
	p.fail(syntaxError(p.line, "the JSON needs "+what+" here"))
}

// value reads the value that starts at the current token, and stops on its last.
func (p *jsonParser) value(depth int) *node {
	n := &node{line: p.line, form: asJSON, text: p.token.Text}
	switch p.token.Type {
	case jsontoken.LBRACE:
		p.items(n, jsontoken.RBRACE, depth)
	case jsontoken.LBRACK:
		n.kind = listNode
		p.items(n, jsontoken.RBRACK, depth)
	case jsontoken.STRING:
		n.kind, n.text = stringNode, p.string()
	case jsontoken.NULL:
		n.kind, n.text = stringNode, ""
	case jsontoken.NUMBER, jsontoken.FLOAT:
		n.kind = numberNode
	case jsontoken.BOOL:
		n.kind = boolNode
	default:
		p.expected("a value")
	}
	return n
}

func (p *jsonParser) items(n *node, end jsontoken.Type, depth int) {
	if depth > limits.Nesting {
		p.fail(tooDeep(p.line))
	}
	p.next()
	for p.fault == nil && p.token.Type != end {
		name, line := "", p.line
		if n.kind == objectNode {
			name = p.string()
			p.next()
			if p.token.Type != jsontoken.COLON {
				p.expected("a colon")
			}
			p.next()
		}
		item := p.value(depth + 1)
		item.name, item.line = name, line
		n.items = append(n.items, item)
		p.next()
		if p.token.Type == jsontoken.COMMA {
			p.next()
		} else if p.token.Type != end {
			p.expected("a comma or a closing bracket")
		}
	}
}

func (p *jsonParser) string() (s string) {
	if p.token.Type != jsontoken.STRING || json.Unmarshal([]byte(p.token.Text), &s) != nil {
		p.expected("a well-formed string in double quotes")
	}
	return s
}
