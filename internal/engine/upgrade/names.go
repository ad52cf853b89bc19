package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Reach says how far a version may move. tfdeps.Reach describes the values.
type Reach string

// The reaches.
const (
	Allowed Reach = "allowed"
	Patch   Reach = "patch"
	Minor   Reach = "minor"
	Major   Reach = "major"
)

// ParseReach checks the name of a Reach.
func ParseReach(s string) (Reach, error) {
	if !slices.Contains([]Reach{Allowed, Patch, Minor, Major}, Reach(s)) {
		return "", fmt.Errorf("%q is not a distance to upgrade by; use allowed, patch, minor or major", s)
	}
	return Reach(s), nil
}

// covers reports whether a move is short enough. Constraints are not its concern.
func (r Reach) covers(from, to provider.Version) bool {
	switch r {
	case Patch:
		return from.Major == to.Major && from.Minor == to.Minor
	case Minor:
		return from.Major == to.Major
	default:
		return true
	}
}

// A name is one NAME[@VERSION].
type name struct {
	subject string
	version provider.Version // It is zero if none was given.
	isUsed  atomic.Bool
}

func parseNames(args []string) ([]*name, error) {
	var names []*name
	for _, arg := range args {
		n := &name{subject: arg}
		// In "git@host:path" and "ssh://git@host/path", what follows the sign is not a version.
		if at := strings.LastIndex(arg, "@"); at >= 0 {
			written := arg[at+1:]
			if _, tagged := modaddr.SplitTag(written); tagged != nil {
				written = tagged.String()
			}
			version, err := provider.ParseVersion(strings.TrimPrefix(written, "v"))
			switch {
			case err == nil && !version.IsZero():
				n.subject, n.version = arg[:at], version
			case !strings.ContainsAny(written, ":/"):
				return nil, fmt.Errorf("%s: write one version after the @, such as 1.2.3", text.Discreet(arg))
			}
		}
		_, notProvider := provider.ParseAddr(n.subject, provider.Terraform)
		source, notModule := modaddr.Parse(n.subject, provider.Terraform)
		if notProvider != nil && (notModule != nil || source.Kind == modaddr.Local) {
			return nil, fmt.Errorf("%q is neither a provider's address nor a remote module's source",
				text.Discreet(n.subject))
		}
		for _, other := range names {
			if other.subject == n.subject && other.version != n.version {
				return nil, fmt.Errorf("%s is named twice, with different versions; keep one", text.Discreet(n.subject))
			}
		}
		names = append(names, n)
	}
	return names, nil
}

// selects reports whether the job covers something, and the version that was named for it, if any.
func (j *job) selects(matches func(subject string) bool) (version provider.Version, isSelected bool) {
	isSelected = len(j.names) == 0
	for _, n := range j.names {
		if matches(n.subject) {
			n.isUsed.Store(true)
			isSelected = true
			if !n.version.IsZero() {
				version = n.version
			}
		}
	}
	return version, isSelected
}

func (j *job) selectsProvider(addr provider.Addr, d provider.Dialect) (provider.Version, bool) {
	return j.selects(func(subject string) bool {
		named, err := provider.ParseAddr(subject, d)
		return err == nil && named == addr
	})
}

// selectsModule takes a name without a subdirectory to mean every module of its package.
func (j *job) selectsModule(source modaddr.Source, d provider.Dialect) (provider.Version, bool) {
	return j.selects(func(subject string) bool {
		named, err := modaddr.Parse(subject, d)
		return err == nil && named.Home() == source.Home() && (named.Subdir == "" || named.Subdir == source.Subdir)
	})
}

// checkNames fails for a name that no root uses, so that a misspelling does not pass unnoticed.
func (j *job) checkNames() error {
	for _, n := range j.names {
		if !n.isUsed.Load() && len(j.units) > 0 {
			return fmt.Errorf(`%s: %w; check its spelling against "tfdeps outdated"`,
				text.Discreet(n.subject), install.ErrNotRequired)
		}
	}
	return nil
}

// moduleName returns a source as a user would name it: without secrets, a ref or the default registry.
func moduleName(source modaddr.Source, d provider.Dialect) string {
	if source.Kind == modaddr.Registry {
		return strings.TrimPrefix(source.Addr, string(d.DefaultHost())+"/")
	}
	name, _, _ := strings.Cut(source.Redacted(), "?")
	return name
}
