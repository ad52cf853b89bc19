package cliconfig

import (
	"fmt"
	"strconv"
	"strings"
)

// place returns the file and line of n.
func (l *loader) place(n *node) string { return l.file + ":" + strconv.Itoa(n.line) }

// check records err as a fault at n, and reports whether there was none.
func (l *loader) check(n *node, err error) bool {
	if err != nil && l.err == nil {
		l.err = &Error{File: l.file, Line: n.line, Err: err}
	}
	return err == nil
}

func (l *loader) failf(n *node, format string, args ...any) {
	if l.err == nil {
		l.check(n, fmt.Errorf(format, args...))
	}
}

// once fails if something of this description has been seen before, in any file.
func (l *loader) once(n *node, what string) {
	if first, seen := l.first[what]; seen {
		l.failf(n, "a second %s; the first is at %s, and there may be only one", what, first)
		return
	}
	l.first[what] = l.place(n)
}

// bodies returns the objects that n stands for: itself, or each one in a list.
func (l *loader) bodies(n *node, shape string) []*node {
	found := []*node{n}
	if n.kind == listNode {
		found = n.items
	}
	for _, body := range found {
		if body.kind != objectNode {
			l.failf(n, "this must be written as %s", shape)
			return nil
		}
	}
	return found
}

// members returns the items of all the bodies of n.
func (l *loader) members(n *node, shape string) (items []*node) {
	for _, body := range l.bodies(n, shape) {
		items = append(items, body.items...)
	}
	return items
}

// labelled calls decode with the label and the body of each block that n holds.
func (l *loader) labelled(n *node, placeholder string, decode func(label string, body *node)) {
	shape := fmt.Sprintf("%s %q { … }", n.name, placeholder)
	for _, block := range l.members(n, shape) {
		if block.form == asLabelled {
			l.failf(block, "this must be written as %s, with one label", shape)
		}
		for _, body := range l.bodies(block, shape) {
			decode(block.name, body)
		}
	}
}

// argument returns the last item of that name, in any letter case, or nil.
func (n *node) argument(name string) (last *node) {
	for _, item := range n.items {
		if strings.EqualFold(item.name, name) {
			last = item
		}
	}
	return last
}

// string returns the text of a string or a number, or "" for nil.
func (l *loader) string(n *node) string {
	if n == nil {
		return ""
	}
	if n.kind != stringNode && n.kind != numberNode {
		l.failf(n, "%s must be a string", n.name)
		return ""
	}
	return n.text
}

// required returns a string argument of a block, which must not be empty.
func (l *loader) required(block *node, kind MethodKind, name string) (string, *node) {
	arg := block.argument(name)
	value := l.string(arg)
	if value == "" {
		l.failf(block, "%s needs the argument %s", kind, name)
		return "", block
	}
	return value, arg
}

func (l *loader) bool(n *node) bool {
	if n != nil && n.kind != boolNode {
		l.failf(n, "%s must be true or false, without quotes", n.name)
	}
	return n != nil && n.text == "true"
}

func (l *loader) int(n *node) int {
	value, err := strconv.ParseInt(n.text, 0, strconv.IntSize)
	if err != nil {
		l.failf(n, "%s must be a whole number", n.name)
	}
	return int(value)
}

// retries reads a count of retries into the form of [Config.Retries].
func (l *loader) retries(n *node) int {
	if n == nil {
		return 0
	}
	if count := l.int(n); count > 0 {
		return count
	}
	return -1
}

// strings returns the strings of all lists of that name. It is nil only if there
// is no such list.
func (l *loader) strings(block *node, name string) (found []*node) {
	for _, list := range block.items {
		if !strings.EqualFold(list.name, name) {
			continue
		}
		if list.kind != listNode {
			l.failf(list, "%s must be a list of strings, in square brackets", name)
			return nil
		}
		if found == nil {
			found = []*node{}
		}
		for _, item := range list.items {
			item.name = "each item of " + name
			found = append(found, &node{line: item.line, text: l.string(item)})
		}
	}
	return found
}

// path makes a path absolute.
func (l *loader) path(n *node, dir, path string) string {
	if path == "" {
		l.failf(n, "the path is empty")
		return ""
	}
	path, err := absolute(dir, path)
	l.check(n, err)
	return path
}
