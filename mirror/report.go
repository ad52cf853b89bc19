package mirror

import (
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// A Report is the outcome of [Verify].
type Report struct {
	Packages []CheckedPackage `json:"packages"`
	Findings []Finding        `json:"findings"`
	// Modules are the module packages, if the folder has any.
	Modules []CheckedModule `json:"modules,omitempty"`
}

// A CheckedModule is what [Verify] learnt about one module package. Nobody signs modules,
// so only a module lock can show that a sound one is the publisher's.
type CheckedModule struct {
	// Name is the source, with the version or the ref.
	Name string      `json:"name"`
	Hash hashes.Hash `json:"hash"`
	Path string      `json:"path"`
	// Sound says that the zip and its files are those that the index describes.
	Sound bool `json:"sound"`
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
	// It is zero if the finding is about modules.
	Ref provider.Ref `json:"package,omitzero"`
	// Path is the file at fault.
	Path     string     `json:"path"`
	Found    hashes.Set `json:"found,omitempty"`
	Expected hashes.Set `json:"expected,omitempty"`
	// Message gives the cause and the remedy.
	Message string `json:"message"`
	// Module is as in [CheckedModule.Name], if the finding is about one module package.
	Module string `json:"module,omitempty"`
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
