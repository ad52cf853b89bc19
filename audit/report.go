package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// A Report is the outcome of an audit. The lock has passed only if both Findings
// and Unchecked are empty.
type Report struct {
	Providers []Provider `json:"providers"`
	// Findings are what is wrong.
	Findings []Finding `json:"findings"`
	// Unchecked are the checks that could not be made.
	Unchecked []Finding `json:"unchecked"`
	Warnings  []string  `json:"warnings,omitempty"`
}

// A Provider is what was learnt about one entry of the lock.
type Provider struct {
	Addr    provider.Addr    `json:"address"`
	Version provider.Version `json:"version"`
	// Origin names the source of the evidence. It is empty if none had any.
	Origin string `json:"origin,omitempty"`
	// FromMirror says that this was not the provider's own registry.
	FromMirror bool `json:"from_mirror,omitempty"`
	// Signers usually has one member. A registry may sign each platform apart.
	Signers []provider.Signer `json:"signers"`
	Hashes  []Hash            `json:"hashes"`
}

// A Hash is one hash of an entry, and what it stands for.
type Hash struct {
	Hash   hashes.Hash `json:"hash"`
	Status Status      `json:"status"`
	// Platform is that of the package, if the hash is known to be a package's.
	Platform provider.Platform `json:"platform,omitzero"`
	// File is the name that a zh has in the sums, such as the manifest's.
	File string `json:"file,omitempty"`
}

// A Status says whose a hash is.
type Status string

// The statuses.
const (
	// StatusVerified: it is the publisher's. The signer says how much that proves.
	StatusVerified Status = "verified"
	// StatusUnsigned: it belongs to no file of the release.
	StatusUnsigned Status = "unsigned"
	// StatusUnproven: a mirror or a registry has it, but nothing shows that it is the publisher's.
	StatusUnproven Status = "unproven"
	// StatusUnchecked: nothing is known.
	StatusUnchecked Status = "unchecked"
)

// Fix removes the hashes of the fixable findings from lock, and returns those
// findings, which leave the report. It never removes an entry's last good hash.
func (r *Report) Fix(lock *lockfile.File) (fixed []Finding) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		if !f.Fixable || lock == nil || lock.Providers[f.Addr].Version != f.Version {
			return false
		}
		fixed = append(fixed, f)
		return true
	})
	gone := map[provider.Addr][]hashes.Hash{}
	for _, f := range fixed {
		gone[f.Addr] = append(gone[f.Addr], f.Hashes...)
	}
	for addr, unwanted := range gone {
		e := lock.Providers[addr]
		e.Hashes = e.Hashes.Without(unwanted...)
		lock.Providers[addr] = e
	}
	return fixed
}

func (r *Report) find(f Finding) { r.Findings = append(r.Findings, f) }

func (r *Report) doubt(f Finding) { r.Unchecked = append(r.Unchecked, f) }

func (r *Report) warn(format string, args ...any) {
	if w := oneLine(fmt.Sprintf(format, args...)); !slices.Contains(r.Warnings, w) {
		r.Warnings = append(r.Warnings, w)
	}
}

// oneLine folds the lines of an error that a message quotes.
func oneLine(s string) string { return text.Line(strings.Join(strings.Fields(s), " ")) }
