package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// Verify checks a mirror folder, with no network and without changing it. Every
// zip is hashed afresh, and compared with its signed sums and with its index.
// What is wrong with the mirror is in the report; an error means that the check
// could not be made, as for a folder that holds no provider and no module.
func Verify(ctx context.Context, dir string, verifier provider.Verifier) (*Report, error) {
	if verifier == nil {
		return nil, errors.New("verifying a mirror needs a verifier")
	}
	all, err := layout.Folders(layout.Absolute(dir))
	if err != nil {
		return nil, err
	}
	report := &Report{Packages: []CheckedPackage{}, Findings: []Finding{}}
	var checks []*packageCheck
	for _, f := range all {
		entries, err := f.Entries()
		if err != nil {
			return nil, err
		}
		index := sync.OnceValues(f.Index)
		for _, e := range entries {
			checks = append(checks, &packageCheck{Entry: e, folder: f, index: index})
		}
		report.Findings = append(report.Findings, checkIndexes(f, entries)...)
	}
	if err := verifyModules(ctx, modmirror.Folder(layout.Absolute(dir)), report); err != nil {
		return nil, err
	}
	if len(checks)+len(report.Modules)+len(report.Findings) == 0 {
		return nil, fmt.Errorf("%s holds no provider to verify; "+
			"name the folder that holds the registry hosts' folders", dir)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range checks {
		group.Go(func() error {
			c.run(ctx, verifier)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, c := range checks {
		report.Packages = append(report.Packages, c.result)
		report.Findings = append(report.Findings, c.findings...)
	}
	return report, nil
}

// checkIndexes looks for names that lead nowhere, or elsewhere than to the package.
func checkIndexes(f layout.Folder, entries []layout.Entry) (findings []Finding) {
	add := func(code FindingCode, ref provider.Ref, name, message string) {
		ref.Addr = f.Addr
		findings = append(findings, Finding{Code: code, Ref: ref, Path: f.Join(name), Message: text.Line(message)})
	}
	const remedy = "; write the mirror again"
	ix, err := f.Index()
	if err != nil {
		add(Unreadable, provider.Ref{}, layout.IndexName, err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(ix.Versions)) {
		if v, err := provider.ParseVersion(name); err == nil && !f.Has(v.String()+layout.DocumentSuffix) {
			message := fmt.Sprintf("it lists %s, but %s.json is missing", v, v)
			add(MissingFile, provider.Ref{Version: v}, layout.IndexName, message+remedy)
		}
	}
	versions, err := f.Documents()
	if err != nil {
		add(Unreadable, provider.Ref{}, "", err.Error())
	}
	byName := lists.GroupBy(entries, func(e layout.Entry) string { return e.Name })
	for _, v := range versions {
		doc, err := f.Document(v)
		if err != nil {
			add(Unreadable, provider.Ref{Version: v}, layout.DocumentName(v), err.Error())
		}
		for _, p := range doc.Platforms() {
			ref := provider.Ref{Version: v, Platform: p}
			l := doc.Archives[p.String()]
			name, _ := l.File()
			isPackage := func(e layout.Entry) bool {
				return layout.Lower(e.Ref.Version) == v && e.Ref.Platform == p
			}
			if f.Lacks(l) {
				add(MissingFile, ref, layout.DocumentName(v), "it names "+name+", which is missing"+remedy)
			} else if !slices.ContainsFunc(byName[path.Clean(name)], isPackage) {
				message := fmt.Sprintf("its URL for %s is not that of the package in this folder", p)
				add(IndexMismatch, ref, layout.DocumentName(v), message+remedy)
			}
		}
	}
	return findings
}

// A packageCheck collects what is found out about one package.
type packageCheck struct {
	layout.Entry
	folder   layout.Folder
	index    func() (layout.Index, error) // It reads the folder's index once for all its packages.
	result   CheckedPackage
	findings []Finding
}

func (c *packageCheck) fail(code FindingCode, name string, found, expected hashes.Set, message string) {
	c.result.Status = StatusFailed
	c.findings = append(c.findings, Finding{
		Code: code, Ref: c.Ref, Path: c.folder.Join(name), Found: found, Expected: expected,
		Message: text.Block(message),
	})
}

func (c *packageCheck) run(ctx context.Context, verifier provider.Verifier) {
	c.result = CheckedPackage{Ref: c.Ref, Path: c.folder.Join(c.Name), Status: StatusUnchecked}
	if c.Unpacked {
		c.judge(ctx, verifier, provider.Evidence{})
		return
	}
	r, err := c.folder.Record(c.Ref.Version)
	var signed hashes.Hash
	if err != nil {
		c.fail(Unreadable, layout.RecordName(c.Ref.Version), nil, nil, err.Error())
	} else {
		signed = c.judge(ctx, verifier, r.Evidence(c.Ref))
	}
	d, err := layout.Digest(ctx, c.result.Path, true, nil)
	const remedy = "; mirror it again from its registry, and find out who changed it"
	written := r.Archives[c.Ref.Platform]
	hashed := d.ZH != ""
	switch {
	case hashed && signed != "" && d.ZH != signed:
		const message = "it is not the archive that the publisher signed" + remedy
		c.fail(ArchiveChanged, c.Name, hashes.NewSet(d.ZH), hashes.NewSet(signed), message)
	case hashed && signed == "" && !written.Admits(d):
		const message = "it is not the archive that was put in the mirror" + remedy
		c.fail(ArchiveChanged, c.Name, hashes.NewSet(d.ZH), hashes.NewSet(written.ZH), message)
	case err != nil:
		c.fail(Unreadable, c.Name, nil, nil, err.Error()+"; mirror it again")
	default:
		c.compareIndex(d)
	}
}

// judge asks the verifier, and returns the zh that it vouches for.
func (c *packageCheck) judge(ctx context.Context, verifier provider.Verifier, evidence provider.Evidence) hashes.Hash {
	verdict, err := trust.RequireVerdict(verifier.Verify(ctx, c.Ref, evidence))
	if err != nil {
		c.fail(EvidenceRefused, c.Name, nil, nil, err.Error())
		return ""
	}
	c.result.Signer = verdict.Signer
	c.result.Warnings = verdict.Warnings
	switch {
	case trust.PublishersWord(evidence, *verdict):
		c.result.Status = StatusVerified
	case trust.Signed(*verdict):
		c.result.Status = StatusUnproven
	}
	return verdict.Archive
}

// compareIndex wants every listed hash to be the zip's. A client is content with
// any one, so a further hash would let another zip in.
func (c *packageCheck) compareIndex(d provider.Digests) {
	ix, indexErr := c.index()
	name := layout.DocumentName(c.Ref.Version)
	doc, docErr := c.folder.Document(c.Ref.Version)
	if indexErr != nil || docErr != nil {
		return // checkIndexes has said so
	}
	l, inDocument := doc.Archives[c.Ref.Platform.String()]
	_, inIndex := ix.Versions[layout.Lower(c.Ref.Version).String()]
	listed := trust.Checkable(l.Hashes)
	foreign := listed.Without(d.Set()...)
	hasIndexes := ix.Versions != nil
	switch {
	case len(foreign) > 0:
		const remedy = "; find out which of the two was changed, then mirror the package again"
		c.fail(IndexMismatch, name, d.Set(), listed, "it lists a hash that "+c.Name+" does not have"+remedy)
	case hasIndexes && (!inIndex || !inDocument):
		const message = "the indexes leave it out, so only clients that read the folder find it; " +
			"remove it, or write the mirror again"
		c.fail(NotIndexed, c.Name, nil, nil, message)
	}
}
