// Package lazyregexp compiles a regular expression when it is first used. A
// package-level variable would otherwise be compiled at the start of every process.
package lazyregexp

import (
	"regexp"
	"sync"
)

// A Regexp is a regular expression that is compiled once, when first used. Goroutines may share it.
type Regexp struct {
	compiled func() *regexp.Regexp
}

// New is like [regexp.MustCompile], but an invalid expression panics only when it is used.
func New(expr string) Regexp {
	return Regexp{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })}
}

// Find is [regexp.Regexp.Find].
func (r Regexp) Find(b []byte) []byte {
	return r.compiled().Find(b)
}

// FindIndex is [regexp.Regexp.FindIndex].
func (r Regexp) FindIndex(b []byte) []int {
	return r.compiled().FindIndex(b)
}

// FindSubmatch is [regexp.Regexp.FindSubmatch].
func (r Regexp) FindSubmatch(b []byte) [][]byte {
	return r.compiled().FindSubmatch(b)
}

// FindAllSubmatch is [regexp.Regexp.FindAllSubmatch].
func (r Regexp) FindAllSubmatch(b []byte, n int) [][][]byte {
	return r.compiled().FindAllSubmatch(b, n)
}

// FindString is [regexp.Regexp.FindString].
func (r Regexp) FindString(s string) string {
	return r.compiled().FindString(s)
}

// FindStringSubmatch is [regexp.Regexp.FindStringSubmatch].
func (r Regexp) FindStringSubmatch(s string) []string {
	return r.compiled().FindStringSubmatch(s)
}

// FindStringSubmatchIndex is [regexp.Regexp.FindStringSubmatchIndex].
func (r Regexp) FindStringSubmatchIndex(s string) []int {
	return r.compiled().FindStringSubmatchIndex(s)
}

// FindAllString is [regexp.Regexp.FindAllString].
func (r Regexp) FindAllString(s string, n int) []string {
	return r.compiled().FindAllString(s, n)
}

// FindAllStringSubmatch is [regexp.Regexp.FindAllStringSubmatch].
func (r Regexp) FindAllStringSubmatch(s string, n int) [][]string {
	return r.compiled().FindAllStringSubmatch(s, n)
}

// Match is [regexp.Regexp.Match].
func (r Regexp) Match(b []byte) bool {
	return r.compiled().Match(b)
}

// MatchString is [regexp.Regexp.MatchString].
func (r Regexp) MatchString(s string) bool {
	return r.compiled().MatchString(s)
}

// ReplaceAll is [regexp.Regexp.ReplaceAll].
func (r Regexp) ReplaceAll(src, repl []byte) []byte {
	return r.compiled().ReplaceAll(src, repl)
}

// ReplaceAllLiteral is [regexp.Regexp.ReplaceAllLiteral].
func (r Regexp) ReplaceAllLiteral(src, repl []byte) []byte {
	return r.compiled().ReplaceAllLiteral(src, repl)
}

// ReplaceAllString is [regexp.Regexp.ReplaceAllString].
func (r Regexp) ReplaceAllString(src, repl string) string {
	return r.compiled().ReplaceAllString(src, repl)
}

// ReplaceAllStringFunc is [regexp.Regexp.ReplaceAllStringFunc].
func (r Regexp) ReplaceAllStringFunc(src string, repl func(string) string) string {
	return r.compiled().ReplaceAllStringFunc(src, repl)
}
