// Package sarif turns the findings of audits and comparisons into SARIF 2.1.0, as GitHub's code scanning reads it.
//
// A finding names a provider, a hash or a module call, and no line. So this package reads the locks and
// the configuration again, to find the line that each is about.
package sarif

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/review"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
)

// maxResults is the most that GitHub takes in one run. It refuses the whole of a longer one.
const maxResults = 25_000

// A Run is what one command found.
type Run struct {
	ToolVersion string
	// Dir is the absolute working folder. Outside a repository, paths start there.
	Dir   string
	Roots []Root
	// Warnings say what was not looked at.
	Warnings []string
	// Err is the error that the command ended with. Having findings is none.
	Err error
	// Configuration returns the blocks of the root module in a folder. It is called only if one is needed.
	Configuration func(dir string) tfdeps.ListedRoot
}

// A Root is what was found in one root module. Any field but Dir may be zero.
type Root struct {
	// Dir is absolute.
	Dir string
	// Lock is the absolute path of the lock that was checked, if the user named one.
	Lock   string
	Report *audit.Report
	Diff   *tfdeps.RootDiff
	Err    error
}

// New returns the document for a run.
func New(run Run) *Log {
	b := &builder{results: []result{}, seen: map[string]int{}, outcome: invocation{Successful: run.Err == nil}}
	roots := slices.SortedFunc(slices.Values(run.Roots), func(x, y Root) int { return strings.Compare(x.Dir, y.Dir) })
	for _, r := range roots {
		b.addRoot(newLocator(run, r), r)
	}
	here := newLocator(run, Root{Dir: run.Dir})
	if run.Err != nil {
		b.notify(levelError, here.portable(run.Err.Error()))
		// Many readers show only results, and would take a run without any for a clean one.
		if len(b.results) == 0 {
			b.addFailure(here, run.Err)
		}
	}
	for _, warning := range run.Warnings {
		b.notify(levelWarning, here.portable(warning))
	}
	b.truncate()
	return &Log{
		Schema:  "https://json.schemastore.org/sarif-2.1.0.json",
		Version: "2.1.0",
		Runs: []logRun{{
			Tool:        tool{driver{Name: "tfdeps", Version: run.ToolVersion, Rules: b.rules()}},
			Invocations: []invocation{b.outcome},
			ColumnKind:  "utf16CodeUnits",
			Results:     b.results,
		}},
	}
}

type builder struct {
	results []result
	outcome invocation
	// seen counts the results that have each fingerprint.
	seen map[string]int
}

func (b *builder) addRoot(l *locator, r Root) {
	if r.Err != nil {
		b.outcome.Successful = false
		b.addFailure(l, r.Err)
	}
	if r.Diff != nil {
		b.addChanges(l, r.Diff)
	}
	if r.Report == nil {
		return
	}
	for _, f := range r.Report.Findings {
		b.add(l, string(f.Code), levelError, l.finding(f), f.Message, f.Remedy)
	}
	for _, f := range r.Report.Unchecked {
		b.add(l, string(f.Code), levelWarning, l.finding(f), "Not checked: "+f.Message, f.Remedy)
		b.outcome.Successful = false
	}
}

func (b *builder) addFailure(l *locator, err error) {
	reason := strings.Join(strings.Fields(err.Error()), " ")
	at := l.fault(review.PlaceOf(err))
	b.add(l, checkFailed, levelError, at, "The check could not be made: "+reason, "Mend that, and check again.")
}

// addChanges adds the suspicious changes. The others are no findings.
func (b *builder) addChanges(l *locator, diff *tfdeps.RootDiff) {
	const remedy = "Find out who made this change and why, and undo it unless the publisher explains it."
	for _, c := range diff.Changes {
		if !c.Suspicious {
			continue
		}
		id := suspiciousProvider
		switch c.Kind {
		case lockfile.Replaced:
			id = hashesReplaced
		case lockfile.HashesRemoved:
			id = hashesRemoved
		}
		b.add(l, id, levelError, l.provider(c.Addr, c.AddedHashes, "hashes"), c.String(), remedy)
	}
	for _, c := range diff.ModuleChanges {
		if !c.Suspicious {
			continue
		}
		id, argument := moduleChanged, "hash"
		if c.Kind == lockfile.Removed {
			id = moduleUnlocked
		} else if c.Old.Hash == c.New.Hash {
			argument = "commit"
		}
		b.add(l, id, levelError, cmp.Or(l.lockedModule(c.Key, argument), l.module(c.Key)), c.String(), remedy)
	}
}

func (b *builder) add(l *locator, id, level string, at place, what, remedy string) {
	uri := l.uri(at.file)
	line, span := l.lineAt(at)
	// The fingerprint has no line number, so that an alert outlives an edit above it.
	digest := sha256.Sum256([]byte(strings.Join([]string{id, uri, at.block, line}, "\n")))
	fingerprint := fmt.Sprintf("%x", digest[:8])
	b.seen[fingerprint]++
	b.results = append(b.results, result{
		RuleID:       id,
		Level:        level,
		Message:      plain(l.portable(strings.TrimSuffix(what, ".") + ". " + remedy)),
		Locations:    []location{{physicalLocation{artifact{uri}, span}}},
		Fingerprints: fingerprints{fmt.Sprintf("%s:%d", fingerprint, b.seen[fingerprint])},
	})
}

func (b *builder) notify(level, what string) {
	b.outcome.Notifications = append(b.outcome.Notifications, notification{level, plain(what)})
}

// truncate keeps as many results as GitHub takes, findings first.
func (b *builder) truncate() {
	if len(b.results) <= maxResults {
		return
	}
	b.notify(levelError, fmt.Sprintf("Only %d of the %d results are in this file.", maxResults, len(b.results)))
	b.outcome.Successful = false
	slices.SortStableFunc(b.results, func(x, y result) int { return strings.Compare(x.Level, y.Level) })
	b.results = b.results[:maxResults]
}

// rules returns those that have results.
func (b *builder) rules() []rule {
	used := map[string]bool{}
	for _, r := range b.results {
		used[r.RuleID] = true
	}
	known := descriptions()
	rules := []rule{}
	for _, id := range slices.Sorted(maps.Keys(used)) {
		rules = append(rules, newRule(id, known[audit.Code(id)]))
	}
	return rules
}

// plain returns a message in which others' text cannot make a link, which SARIF writes as "[text](target)".
func plain(s string) message {
	s = text.Line(strings.TrimSpace(s))
	if strings.Contains(s, "](") {
		s = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(s)
	}
	return message{s}
}

// portable takes the place of the checkout out of the paths in a message.
func (l *locator) portable(s string) string {
	for _, top := range l.topSpellings {
		s = strings.ReplaceAll(s, top+string(filepath.Separator), "")
		s = strings.ReplaceAll(s, top+" ", ". ")
	}
	return s
}
