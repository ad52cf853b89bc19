package modules

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/verify"
)

// Rules say which module calls a [Root] accepts. The zero value accepts all.
type Rules struct {
	// Policies all apply, each by its Modules. A call is judged before its package is
	// fetched, and also if that is installed, locked or stored already.
	Policies []verify.Policy
	// Admit, if set, is asked about each version of a registry module that is about to be
	// chosen or locked, unless [RootOptions.Lock] has it. After a [*provider.AgeError] the
	// next newest is tried. Any other error is final.
	Admit func(ctx context.Context, addr registry.ModuleAddr, version string) error
	// Report, if set, is told of every breach, from any goroutine. A call that only lacks a
	// lock or a pin then goes ahead, so that a review can see the calls below it.
	Report func(*CallError)
}

// A CallError says that a policy refuses a call. It wraps a [*verify.PolicyError].
type CallError struct {
	// Chain has the calls from the root module down to the one that is refused.
	Chain  []Call
	Breach *verify.PolicyError
}

func (e *CallError) Error() string {
	lines := []string{e.Breach.Error()}
	for _, call := range e.Chain {
		lines = append(lines, text.Line(call.String()))
	}
	return strings.Join(lines, "\n  ")
}

// Unwrap returns the breach.
func (e *CallError) Unwrap() error { return e.Breach }

// chain returns the calls from the root module down to n.
func (r *Root) chain(n *node) []Call {
	var calls []Call
	for ; n.parent != nil; n = n.parent {
		call := n.call
		call.File = r.asInstalled(n.parent, call.File)
		calls = append(calls, call)
	}
	slices.Reverse(calls)
	return calls
}

// asInstalled names a file of a module by where it would be installed, if it was read
// from the job's own copy of the package.
func (r *Root) asInstalled(module *node, file string) string {
	if module.packageDir == "" || module.slot == "" {
		return file
	}
	name, inside := paths.Within(realPath(module.packageDir), realPath(fsx.From(r.dir, filepath.FromSlash(file))))
	if !inside {
		return file
	}
	return path.Join(filepath.ToSlash(r.modulesDir), filepath.Base(module.slot), name)
}

// anyPolicy reports whether some policy has a rule.
func (r *Root) anyPolicy(has func(verify.ModulePolicy) bool) bool {
	hasRule := func(p verify.Policy) bool { return has(p.Modules) }
	return r.opts.Rules != nil && slices.ContainsFunc(r.opts.Rules.Policies, hasRule)
}

func deniesSome(m verify.ModulePolicy) bool { return len(m.Deny) > 0 }

// judge puts a call to every policy, and returns the first breach that stops it.
func (r *Root) judge(n *node, check func(verify.Policy) error) error {
	rules := r.opts.Rules
	if rules == nil {
		return nil
	}
	var first error
	for _, policy := range rules.Policies {
		err := check(policy)
		if breach, ok := errors.AsType[*verify.PolicyError](err); ok {
			refusal := &CallError{Chain: r.chain(n), Breach: breach}
			err = refusal
			if rules.Report != nil {
				rules.Report(refusal)
				if breach.Rule == verify.RuleRequireLock || breach.Rule == verify.RuleRequirePinned {
					continue
				}
			}
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// judgeAddress applies the lists of modules to what a call says.
func (r *Root) judgeAddress(ctx context.Context, n *node) error {
	return r.judge(n, func(p verify.Policy) error { return r.in.checkModule(ctx, p, n.source) })
}

// A listing is a source, with all that a policy's verdict on its address depends on.
type listing struct {
	source      modaddr.Source
	policy      string
	allow, deny memo.List[string]
	allowsAll   bool
}

// checkModule compares a source with a policy's patterns once in a job, however many roots call it.
func (in *Installer) checkModule(ctx context.Context, p verify.Policy, source modaddr.Source) error {
	key := listing{source, p.Name, memo.ListOf(p.Modules.Allow), memo.ListOf(p.Modules.Deny), p.Modules.Allow == nil}
	_, err := in.listed.Do(ctx, key, func() (struct{}, error) {
		return struct{}{}, p.CheckModule(source.String(), in.dialect)
	})
	return err
}

func (c *remote) breach(p verify.Policy, rule verify.Rule, reason string) error {
	return &verify.PolicyError{Policy: p.Name, Rule: rule, Module: c.source.Redacted(), Reason: reason}
}

// judgeCall applies the other rules that need no version to be chosen.
func (c *remote) judgeCall(ctx context.Context) error {
	if !c.module.Remote {
		return c.judgeLinks(ctx)
	}
	if err := c.judgeLocking(); err != nil {
		return err
	}
	return c.judgePinning(ctx)
}

// judgeLocking applies require_lock.
func (c *remote) judgeLocking() error {
	if c.root.locking() {
		return nil
	}
	return c.judgeUnlocked(`the root module has no ` + lockfile.ModulesName +
		`; write it with "tfdeps lock -modules", and commit it`)
}

// judgeUnlocked applies require_lock to a call that no lock will hold, for this reason.
func (c *remote) judgeUnlocked(reason string) error {
	return c.root.judge(c.node, func(p verify.Policy) error {
		if !p.Modules.RequireLock {
			return nil
		}
		return c.breach(p, verify.RuleRequireLock, reason)
	})
}

// judgePinning applies require_pinned.
func (c *remote) judgePinning(ctx context.Context) error {
	if !c.root.anyPolicy(func(m verify.ModulePolicy) bool { return m.RequirePinned }) {
		return nil
	}
	reason, err := c.whyNotPinned(ctx)
	if err != nil {
		return fmt.Errorf("a policy has require_pinned, and it is not known whether the ref is a tag or a branch: %w", err)
	}
	return c.root.judge(c.node, func(p verify.Policy) error {
		if reason == "" || !p.Modules.RequirePinned {
			return nil
		}
		return c.breach(p, verify.RuleRequirePinned, reason)
	})
}

// whyNotPinned returns "" if the call names one release. The lock has no say in that.
func (c *remote) whyNotPinned(ctx context.Context) (string, error) {
	if c.source.Kind == modaddr.Registry {
		if c.request.constraint.Exact {
			return "", nil
		}
		return `the call accepts more than one version; give it an exact one, as in version = "1.2.3"`, nil
	}
	t, err := modaddr.ParseTarget(c.source.Addr)
	if err != nil {
		return fmt.Sprintf("its address is not valid, and so fixes nothing: %v", err), nil
	}
	if t.Pinned() {
		return "", nil
	}
	query := t.URL().Query()
	switch t.Getter {
	case "git":
		return c.whyNotTagged(ctx, "ref", query.Get("ref"))
	case "hg":
		return c.whyNotTagged(ctx, "rev", query.Get("rev"))
	case "oci":
		if tag := query.Get("tag"); tag != "" && tag != "latest" {
			return "", nil
		}
		return `it follows the tag "latest"; name another tag or a digest`, nil
	case "s3": // A version or a generation is one object's, and is ignored for a folder.
		if version := query.Get("version"); t.IsArchive() && version != "" && version != "null" {
			return "", nil
		}
	case "gcs":
		if generation := t.URL().Fragment; t.IsArchive() && strings.Trim(generation, "0") != "" {
			return "", nil
		}
	}
	return `nothing in the address fixes its content; name an archive, and add "checksum=sha256:SUM" to it`, nil
}

// whyNotTagged is whyNotPinned for a repository, whose address gives its ref in this argument.
func (c *remote) whyNotTagged(ctx context.Context, argument, ref string) (string, error) {
	if ref == "" {
		return fmt.Sprintf(`it follows the default branch; add "?%s=TAG" to the source, or name a commit`, argument), nil
	}
	isFixed, err := c.root.in.packages.RefIsFixed(ctx, c.want(), ref)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return "the tags of its repository cannot be listed; name a commit by its whole ID", nil
	case err != nil || isFixed:
		return "", err
	}
	return fmt.Sprintf("%q is a branch, or at least no tag of the repository; name a tag or a commit", ref), nil
}

// judgeLocations applies deny to where a registry and HTTP pointers lead. The call's version
// must have been chosen.
func (c *remote) judgeLocations(ctx context.Context) error {
	if !c.root.anyPolicy(deniesSome) {
		return nil
	}
	visit := func(location modaddr.Source) error { return c.judgeLocation(ctx, location) }
	err := c.root.in.packages.Locations(ctx, c.want(), visit)
	if errors.Is(err, provider.ErrOffline) {
		c.root.warn(c.key, "where its package comes from cannot be asked now, so deny was applied only to its own address")
		return nil
	}
	return err
}

func (c *remote) judgeLocation(ctx context.Context, location modaddr.Source) error {
	location.Subdir = path.Join(location.Subdir, c.source.Subdir)
	return c.root.judge(c.node, func(p verify.Policy) error {
		p.Modules.Allow = nil // To allow a module is to let it say where its files are.
		err := c.root.in.checkModule(ctx, p, location)
		if breach, ok := errors.AsType[*verify.PolicyError](err); ok {
			return c.breach(p, breach.Rule, fmt.Sprintf("it leads to %s, and %s", breach.Module, breach.Reason))
		}
		return err
	})
}

// judgeLinks applies deny to where the links in an absolute path lead.
func (c *remote) judgeLinks(ctx context.Context) error {
	if !c.root.anyPolicy(deniesSome) {
		return nil
	}
	t, err := modaddr.ParseTarget(c.source.Addr)
	if err != nil {
		return err
	}
	folder, err := c.root.in.packages.Folder(t)
	if err != nil {
		return err
	}
	location, err := modaddr.Parse(fsx.Resolve(folder), c.root.in.dialect)
	if err != nil {
		return err
	}
	return c.judgeLocation(ctx, location)
}
