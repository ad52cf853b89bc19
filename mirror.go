package tfdeps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// MirrorOptions adjust [Client.Mirror].
type MirrorOptions struct {
	Inputs
	// Platforms are those to mirror. The default is those that .tfdeps.hcl
	// declares, and with none the Client's platform.
	Platforms []provider.Platform
	// IgnoreLock takes the newest allowed versions, whatever the lock says.
	IgnoreLock bool
	// ConfiguredSources follows the CLI configuration, as Init does, in place of
	// each provider's own registry.
	ConfiguredSources bool
}

// A MirrorResult says what [Client.Mirror] did.
type MirrorResult struct {
	// Roots has an outcome for each root module.
	Roots []Outcome[MirroredRoot] `json:"-"`
	// Packages has each package once, however many roots need it.
	Packages []mirror.WrittenPackage `json:"packages"`
	Warnings []string                `json:"warnings,omitempty"`
}

// A MirroredRoot says what was mirrored for one root module.
type MirroredRoot struct {
	// Dir is the root module's absolute path.
	Dir      string           `json:"dir"`
	Dialect  provider.Dialect `json:"dialect"`
	Packages []provider.Ref   `json:"packages"`
	Warnings []string         `json:"warnings,omitempty"`

	root      *root
	installer *install.Installer
	wants     []mirror.Want
}

// Mirror copies the providers of the root modules in dirs to target, as
// "terraform providers mirror" does, and checks them against each root's lock.
// Dirs is as for [Client.InitAll], and nothing in a root is written.
//
// The target is a folder, relative to the starting folder, or a template of OCI
// repositories such as "oci://example.com/providers/${namespace}/${type}".
// Mirror goes on past a root or a package that fails, so with an error there may
// be a result too.
func (c *Client) Mirror(ctx context.Context, target string, dirs []string, opts MirrorOptions) (*MirrorResult, error) {
	if target == "" {
		return nil, errors.New("name the folder to write the mirror to")
	}
	if !strings.HasPrefix(target, "oci://") {
		if err := checkFolder(target); err != nil {
			return nil, fmt.Errorf(`%w, or OCI repositories as "oci://HOST/PATH"`, err)
		}
	}
	j := c.newJob()
	defer j.close()
	outcomes, err := task[MirroredRoot](opts.plan).onAll(ctx, j, dirs)
	if len(outcomes) == 0 {
		return nil, err
	}
	result := &MirrorResult{Roots: outcomes, Packages: []mirror.WrittenPackage{}}
	var others []error
	for _, b := range batches(outcomes) {
		others = append(others, b.write(ctx, target, result))
	}
	for _, o := range outcomes {
		if m := o.Result; m != nil {
			m.root, m.installer, m.wants = nil, nil, nil
		}
	}
	if len(outcomes) == 1 {
		return result, errors.Join(outcomes[0].Err, errors.Join(others...))
	}
	return result, errors.Join(joinOutcomes(ctx, outcomes), errors.Join(others...))
}

// checkFolder keeps a URL from being taken for a mirror's folder, and made one.
func checkFolder(target string) error {
	if scheme, _, isURL := strings.Cut(target, "://"); isURL {
		return fmt.Errorf("a mirror cannot be kept at a URL that starts with %q; name a folder", scheme+"://")
	}
	return nil
}

// plan chooses one root's packages.
func (o MirrorOptions) plan(ctx context.Context, r *root) (*MirroredRoot, error) {
	req, err := o.request(ctx, r)
	if err != nil {
		return nil, err
	}
	in, err := r.installer(ctx, route{configured: o.ConfiguredSources, evidence: true})
	if err != nil {
		return nil, err
	}
	selections, err := in.Select(ctx, req)
	if err != nil {
		return nil, err
	}
	platforms := o.Platforms
	if len(platforms) == 0 {
		platforms = r.project.Platforms
	}
	if len(platforms) == 0 {
		platforms = []provider.Platform{r.opts.Platform}
	}
	m := &MirroredRoot{Dir: r.dir, Dialect: r.dialect, Packages: []provider.Ref{}, root: r, installer: in}
	var unlocked []provider.Addr
	for _, s := range selections {
		if s.Previous.IsZero() && len(req.Lock.Addrs()) > 0 {
			unlocked = append(unlocked, s.Addr)
		}
		r.warn(s.Warnings...)
		for _, p := range slices.Compact(slices.SortedFunc(slices.Values(platforms), provider.Platform.Compare)) {
			m.Packages = append(m.Packages, s.Ref(p))
			m.wants = append(m.wants, mirror.Want{Ref: s.Ref(p), Locked: s.Locked})
		}
	}
	if len(unlocked) > 0 {
		return nil, fmt.Errorf("%s has no entry for %s, which the configuration needs; lock it first, so that the mirror has the version that will be used", lockfile.Name, text.Join(unlocked))
	}
	m.Warnings = r.warnings
	return m, nil
}

func (o MirrorOptions) request(ctx context.Context, r *root) (req install.Request, err error) {
	if !o.IgnoreLock {
		if req.Lock, err = r.readLock(); err != nil {
			return req, err
		}
	}
	l, err := r.load(ctx, o.Inputs, loading{})
	if err != nil {
		return req, err
	}
	req.Requirements, req.KeepUnused = l.Requirements(), l.Empty
	if !l.Empty {
		return req, r.checkPolicy(req.Requirements.Addrs())
	}
	if req.Lock == nil {
		r.warn(fmt.Sprintf("%s has no configuration files, so there is nothing to mirror.", r.dir))
	}
	return req, r.checkPolicy(req.Lock.Addrs())
}

// A batch is the roots that share an installer, and what they want, each once.
type batch struct {
	outcomes []*Outcome[MirroredRoot]
	wants    []mirror.Want
	index    map[string]int // into wants
}

func wantKey(w mirror.Want) string { return fmt.Sprint(w.Ref, w.Locked) }

func batches(outcomes []Outcome[MirroredRoot]) []*batch {
	var all []*batch
	byInstaller := map[*install.Installer]*batch{}
	for i, o := range outcomes {
		if o.Err != nil {
			continue
		}
		b := byInstaller[o.Result.installer]
		if b == nil {
			b = &batch{index: map[string]int{}}
			byInstaller[o.Result.installer], all = b, append(all, b)
		}
		b.outcomes = append(b.outcomes, &outcomes[i])
		for _, w := range o.Result.wants {
			if _, ok := b.index[wantKey(w)]; !ok {
				b.index[wantKey(w)], b.wants = len(b.wants), append(b.wants, w)
			}
		}
	}
	return all
}

// write fails each root that wanted a package that failed, and returns any
// error that belongs to no package.
func (b *batch) write(ctx context.Context, target string, result *MirrorResult) error {
	first := b.outcomes[0].Result
	var written *mirror.Written
	var err error
	if template, ok := strings.CutPrefix(target, "oci://"); ok {
		written, err = first.root.publish(ctx, template, first.installer, b.wants)
	} else {
		written, err = mirror.Write(ctx, from(first.root.opts.Dir, target), first.installer, b.wants)
	}
	if written == nil || len(written.Packages) != len(b.wants) {
		return err
	}
	result.Warnings = append(result.Warnings, written.Warnings...)
	for _, p := range written.Packages {
		if p.Err != nil {
			err = nil // the roots report it
		}
		result.add(p)
	}
	for _, o := range b.outcomes {
		var errs []error
		for _, w := range o.Result.wants {
			errs = append(errs, written.Packages[b.index[wantKey(w)]].Err)
		}
		if o.Err = errors.Join(errs...); o.Err != nil {
			o.Result = nil
		}
	}
	return err
}

// add keeps one element for each package, and a success before a failure.
func (r *MirrorResult) add(p mirror.WrittenPackage) {
	i := slices.IndexFunc(r.Packages, func(q mirror.WrittenPackage) bool { return q.Ref == p.Ref })
	if i < 0 {
		r.Packages = append(r.Packages, p)
	} else if p.Err == nil && (r.Packages[i].Err != nil || p.Downloaded) {
		r.Packages[i] = p
	}
}
