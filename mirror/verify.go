package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/verdicts"
	"github.com/tfdeps/tfdeps/provider"
)

// A Report is the outcome of [Verify].
type Report struct {
	Packages []CheckedPackage `json:"packages"`
	Findings []Finding        `json:"findings"`
}

// A CheckedPackage is what [Verify] learnt about one package.
type CheckedPackage struct {
	Ref    provider.Ref `json:"package"`
	Path   string       `json:"path"`
	Status Status       `json:"status"`
	// Signer is zero if the verifier refused the evidence.
	Signer   provider.Signer `json:"signer,omitzero"`
	Warnings []string        `json:"warnings,omitempty"`
}

// A Status says how much is known about a package in a mirror.
type Status string

// The statuses.
const (
	// StatusVerified: signed by HashiCorp, a partner or a pinned key.
	StatusVerified Status = "verified"
	// StatusUnproven: signed, but by a key that only the mirror vouches for.
	StatusUnproven Status = "unproven"
	// StatusUnchecked: the mirror has no signature for it, or it is unpacked.
	StatusUnchecked Status = "unchecked"
	// StatusFailed: there is a finding about it.
	StatusFailed Status = "failed"
)

// A Finding is something wrong in a mirror.
type Finding struct {
	Code FindingCode `json:"code"`
	// Ref has no platform, or no version either, if the finding is about a whole index.
	Ref provider.Ref `json:"package"`
	// Path is the file at fault.
	Path     string     `json:"path"`
	Found    hashes.Set `json:"found,omitempty"`
	Expected hashes.Set `json:"expected,omitempty"`
	// Message gives the cause and the remedy.
	Message string `json:"message"`
}

// A FindingCode is the stable name of a kind of [Finding].
type FindingCode string

// The kinds of finding.
const (
	// ArchiveChanged: the zip is not the one that was signed, or that was put there.
	ArchiveChanged FindingCode = "archive_changed"
	// EvidenceRefused: the verifier refused the signature, or a policy the package.
	EvidenceRefused FindingCode = "evidence_refused"
	// IndexMismatch: an index gives a hash or a URL that is not the zip's.
	IndexMismatch FindingCode = "index_mismatch"
	// NotIndexed: the folder has indexes, and they leave out a zip.
	NotIndexed FindingCode = "not_indexed"
	// MissingFile: an index names a file that is not there.
	MissingFile FindingCode = "missing_file"
	// Unreadable: a zip, an index or the evidence cannot be read.
	Unreadable FindingCode = "unreadable"
)

// Verify checks a mirror folder, with no network and without changing it. Every
// zip is hashed afresh, and compared with its signed sums and with its index.
// What is wrong with the mirror is in the report; an error means that the check
// could not be made, as for a folder that holds no provider.
func Verify(ctx context.Context, dir string, verifier provider.Verifier) (*Report, error) {
	if verifier == nil {
		return nil, errors.New("verifying a mirror needs a verifier")
	}
	all, err := folders(absolute(dir), provider.Addr{})
	if err != nil {
		return nil, err
	}
	report := &Report{Packages: []CheckedPackage{}, Findings: []Finding{}}
	var checks []*packageCheck
	for _, f := range all {
		entries, err := f.entries()
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			checks = append(checks, &packageCheck{entry: e, folder: f})
		}
		report.Findings = append(report.Findings, f.checkIndexes(entries)...)
	}
	if len(checks) == 0 && len(report.Findings) == 0 {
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
func (f folder) checkIndexes(entries []entry) (findings []Finding) {
	add := func(code FindingCode, ref provider.Ref, name, message string) {
		ref.Addr = f.addr
		findings = append(findings, Finding{Code: code, Ref: ref, Path: f.join(name), Message: text.Line(message)})
	}
	const remedy = "; write the mirror again"
	ix, err := readJSON[index](f.join(indexName))
	if err != nil {
		add(Unreadable, provider.Ref{}, indexName, err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(ix.Versions)) {
		if v, err := provider.ParseVersion(name); err == nil && !f.has(v.String()+documentSuffix) {
			message := fmt.Sprintf("it lists %s, but %s.json is missing", v, v)
			add(MissingFile, provider.Ref{Version: v}, indexName, message+remedy)
		}
	}
	versions, err := f.documents()
	if err != nil {
		add(Unreadable, provider.Ref{}, "", err.Error())
	}
	for _, v := range versions {
		doc, err := readJSON[document](f.join(documentName(v)))
		if err != nil {
			add(Unreadable, provider.Ref{Version: v}, documentName(v), err.Error())
		}
		for _, p := range doc.platforms() {
			ref := provider.Ref{Version: v, Platform: p}
			l := doc.Archives[p.String()]
			name, _ := l.file()
			isPackage := func(e entry) bool {
				return e.name == path.Clean(name) && lower(e.ref.Version) == v && e.ref.Platform == p
			}
			if f.lacks(l) {
				add(MissingFile, ref, documentName(v), fmt.Sprintf("it names %s, which is missing%s", name, remedy))
			} else if !slices.ContainsFunc(entries, isPackage) {
				message := fmt.Sprintf("its URL for %s is not that of the package in this folder", p)
				add(IndexMismatch, ref, documentName(v), message+remedy)
			}
		}
	}
	return findings
}

// A packageCheck collects what is found out about one package.
type packageCheck struct {
	entry
	folder   folder
	result   CheckedPackage
	findings []Finding
}

func (c *packageCheck) fail(code FindingCode, name string, found, expected hashes.Set, message string) {
	c.result.Status = StatusFailed
	c.findings = append(c.findings, Finding{code, c.ref, c.folder.join(name), found, expected, text.Block(message)})
}

func (c *packageCheck) run(ctx context.Context, verifier provider.Verifier) {
	c.result = CheckedPackage{Ref: c.ref, Path: c.folder.join(c.name), Status: StatusUnchecked}
	if c.unpacked {
		c.judge(ctx, verifier, provider.Evidence{})
		return
	}
	r, err := c.folder.record(c.ref.Version)
	var signed hashes.Hash
	if err != nil {
		c.fail(Unreadable, recordName(c.ref.Version), nil, nil, err.Error())
	} else {
		signed = c.judge(ctx, verifier, r.evidence(c.ref))
	}
	d, err := digest(ctx, c.result.Path, true, nil)
	const remedy = "; mirror it again from its registry, and find out who changed it"
	written := r.Archives[c.ref.Platform]
	hashed := d.ZH != ""
	switch {
	case hashed && signed != "" && d.ZH != signed:
		const message = "it is not the archive that the publisher signed" + remedy
		c.fail(ArchiveChanged, c.name, hashes.NewSet(d.ZH), hashes.NewSet(signed), message)
	case hashed && signed == "" && !written.admits(d):
		const message = "it is not the archive that was put in the mirror" + remedy
		c.fail(ArchiveChanged, c.name, hashes.NewSet(d.ZH), hashes.NewSet(written.ZH), message)
	case err != nil:
		c.fail(Unreadable, c.name, nil, nil, err.Error()+"; mirror it again")
	default:
		c.compareIndex(d)
	}
}

// judge asks the verifier, and returns the zh that it vouches for.
func (c *packageCheck) judge(ctx context.Context, verifier provider.Verifier, evidence provider.Evidence) hashes.Hash {
	verdict, err := verdicts.Require(verifier.Verify(ctx, c.ref, evidence))
	if err != nil {
		c.fail(EvidenceRefused, c.name, nil, nil, err.Error())
		return ""
	}
	s := verdict.Signer
	c.result.Signer, c.result.Warnings = s, verdict.Warnings
	switch {
	case verdict.Archive == "" || !s.Tier.AtLeast(provider.TierSelfSigned):
	case s.Pinned || s.Tier.AtLeast(provider.TierPartner):
		c.result.Status = StatusVerified
	default:
		c.result.Status = StatusUnproven
	}
	return verdict.Archive
}

// compareIndex wants every listed hash to be the zip's. A client is content with
// any one, so a further hash would let another zip in.
func (c *packageCheck) compareIndex(d provider.Digests) {
	ix, indexErr := readJSON[index](c.folder.join(indexName))
	name := documentName(c.ref.Version)
	doc, docErr := readJSON[document](c.folder.join(name))
	if indexErr != nil || docErr != nil {
		return // checkIndexes has said so
	}
	l, inDocument := doc.Archives[c.ref.Platform.String()]
	_, inIndex := ix.Versions[lower(c.ref.Version).String()]
	listed := l.Hashes.Only(hashes.H1, hashes.ZH)
	foreign := listed.Without(d.Set()...)
	hasIndexes := ix.Versions != nil
	switch {
	case len(foreign) > 0:
		const remedy = "; find out which of the two was changed, then mirror the package again"
		c.fail(IndexMismatch, name, d.Set(), listed, "it lists a hash that "+c.name+" does not have"+remedy)
	case hasIndexes && (!inIndex || !inDocument):
		const message = "the indexes leave it out, so only clients that read the folder find it; " +
			"remove it, or write the mirror again"
		c.fail(NotIndexed, c.name, nil, nil, message)
	}
}
