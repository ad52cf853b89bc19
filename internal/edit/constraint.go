// Package edit changes versions in configuration files, and no other byte.
//
// [Admit] works out a constraint's new text, a [Literal] carries that text into the
// bytes of a file, and [Files] holds the changed files until all can be written.
package edit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// A Term is one of the parts of a constraint that commas separate.
type Term struct {
	Operator string
	Version  provider.Version

	before, written, after string // Together they are the term's text, and written is its version.
}

// Terms takes apart a valid constraint.
func Terms(constraint string) []Term {
	if strings.TrimSpace(constraint) == "" {
		return nil
	}
	var terms []Term
	for part := range strings.SplitSeq(constraint, ",") {
		rest := strings.TrimLeft(part, "=!<>~v \t\r\n")
		t := Term{before: part[:len(part)-len(rest)], written: strings.TrimSpace(rest)}
		t.after = rest[len(t.written):]
		t.Operator = strings.Trim(t.before, "v \t\r\n")
		t.Version, _ = provider.ParseVersion(t.written) // A module's may have four numbers, and is then zero.
		terms = append(terms, t)
	}
	return terms
}

// String returns the term as it was written.
func (t Term) String() string { return t.before + t.written + t.after }

// Admit returns a constraint that allows target, in the style of the given one. It
// changes only the terms for which excludes is true, and never a "!=".
func Admit(constraint string, target provider.Version, excludes func(term string) bool) string {
	var parts []string
	for _, t := range Terms(constraint) {
		if t.Operator != "!=" && excludes(t.String()) {
			t = t.movedTo(target)
		}
		parts = append(parts, t.String())
	}
	return strings.Join(parts, ",")
}

// Exactly returns a constraint that allows only target. Any "!=" stays, but for a
// prerelease, which the real tools take only if it is the whole constraint.
func Exactly(constraint string, target provider.Version) string {
	terms := Terms(constraint)
	if len(terms) == 1 && (terms[0].Operator == "" || terms[0].Operator == "=") && target.Prerelease == "" {
		return terms[0].movedTo(target).String()
	}
	exact := target.String()
	for _, t := range terms {
		if t.Operator == "!=" && target.Prerelease == "" {
			exact += ", " + strings.TrimSpace(t.String())
		}
	}
	return exact
}

func (t Term) movedTo(target provider.Version) Term {
	core := t.written
	if i := strings.IndexAny(core, "-+"); i >= 0 {
		core = core[:i]
	}
	precision := min(strings.Count(core, ".")+1, 3)
	numbers := []uint64{target.Major, target.Minor, target.Patch}
	switch t.Operator {
	case "~>", ">=":
		t.written = dotted(numbers[:precision])
	case ">": // No version is just below the target, so the floor has to include it.
		t.before = strings.Replace(t.before, ">", ">=", 1)
		t.written = dotted(numbers[:precision])
	case "<": // A ceiling at a major version stays at one, and likewise at a minor version.
		step := significant([]uint64{t.Version.Major, t.Version.Minor, t.Version.Patch})
		ceiling := make([]uint64, precision)
		copy(ceiling, numbers[:step])
		ceiling[step-1]++
		t.written = dotted(ceiling)
	default:
		t.written = dotted(numbers[:max(precision, significant(numbers))])
		if target.Metadata != "" {
			t.written = target.String()
		}
	}
	return t
}

// significant counts the numbers up to the last that is not zero, and at least one.
func significant(numbers []uint64) int {
	for i, n := range slices.Backward(numbers) {
		if n != 0 {
			return i + 1
		}
	}
	return 1
}

func dotted(numbers []uint64) string {
	parts := make([]string, len(numbers))
	for i, n := range numbers {
		parts[i] = strconv.FormatUint(n, 10)
	}
	return strings.Join(parts, ".")
}
