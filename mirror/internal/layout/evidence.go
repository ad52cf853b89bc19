package layout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// recordFormat changes only when an older reader would misread the file.
const recordFormat = 1

// ErrNewerFormat is the cause when a record must be neither read nor replaced.
var ErrNewerFormat = errors.New("it was written by a newer release of tfdeps; upgrade to read it")

// A Record is VERSION.evidence: what vouched for a release's archives when they
// were put in the mirror. It holds no time and no URL, so equal mirrors have
// equal records.
type Record struct {
	Format int `json:"format"`
	// Signed usually has one member. A registry may sign each platform apart.
	Signed   []signedSums                  `json:"signed,omitempty"`
	Archives map[provider.Platform]Receipt `json:"archives,omitempty"`
}

// signedSums holds the sums in base64, so that no change of line ends breaks the signature.
type signedSums struct {
	Sums      []byte       `json:"sums"`
	Signature []byte       `json:"signature"`
	Keys      []carriedKey `json:"keys"`
}

type carriedKey struct {
	Armor          string `json:"armor"`
	TrustSignature string `json:"trust_signature,omitempty"`
}

// A Receipt describes one archive as it was written.
type Receipt struct {
	// Filename is its name in the signed sums, if it has any.
	Filename string `json:"filename,omitempty"`
	// Signed is the position of those sums in the record.
	Signed int         `json:"signed,omitempty"`
	ZH     hashes.Hash `json:"zh,omitempty"`
	// Hashes are those that a handler lists for it.
	Hashes hashes.Set `json:"hashes,omitempty"`
}

// RecordName returns the name of a version's record.
func RecordName(v provider.Version) string { return Lower(v).String() + EvidenceSuffix }

// Record returns an empty record if the release has none.
func (f Folder) Record(v provider.Version) (Record, error) {
	path := f.Join(RecordName(v))
	data, err := limits.ReadFile(path, limits.Reply)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, nil
	}
	if err != nil {
		return Record{}, err
	}
	record, err := ParseRecord(path, data)
	return record, checkout.ConcealLinked(path, err)
}

// ParseRecord parses and checks the record that was read from place.
func ParseRecord(place string, data []byte) (Record, error) {
	head, err := decode[struct{ Format int }](place, data)
	if err != nil {
		return Record{}, err
	}
	if head.Format > recordFormat {
		return Record{}, fmt.Errorf("%s has format %d: %w", place, head.Format, ErrNewerFormat)
	}
	r, err := decode[Record](place, data)
	if err != nil {
		return Record{}, err
	}
	valid := r.Format == recordFormat
	for _, a := range r.Archives {
		sumsExist := a.Signed >= 0 && a.Signed < len(r.Signed)
		if a.Filename != "" && !sumsExist {
			valid = false
		}
	}
	if !valid {
		return Record{}, fmt.Errorf("%s is not valid: it lacks its format or the sums that it refers to; "+
			"write the mirror again", place)
	}
	return r, nil
}

// Evidence returns the signed sums that cover ref, if there are any. They also
// cover the platforms that another tool has added to the folder since.
func (r Record) Evidence(ref provider.Ref) provider.Evidence {
	a := r.Archives[ref.Platform]
	if a.Filename != "" {
		return r.Signed[a.Signed].evidence(a.Filename)
	}
	if a.ZH != "" {
		return provider.Evidence{} // it came from another source than the signed ones
	}
	for _, s := range r.Signed {
		if name := ref.Filename(); s.lists(name) {
			return s.evidence(name)
		}
	}
	return provider.Evidence{}
}

// Set records an archive, and drops the sums that nothing refers to any more.
// Sums without a key prove nothing beyond the receipt, and are not kept.
func (r *Record) Set(platform provider.Platform, a Receipt, e provider.Evidence) {
	all := r.Signed
	if len(e.Sums) > 0 && len(e.Keys) > 0 {
		s := signedSums{Sums: e.Sums, Signature: e.Signature}
		for _, k := range e.Keys {
			s.Keys = append(s.Keys, carriedKey(k))
		}
		a.Filename = e.Filename
		a.Signed = len(all)
		all = append(all, s)
	}
	if r.Archives == nil {
		r.Archives = map[provider.Platform]Receipt{}
	}
	r.Format = recordFormat
	r.Archives[platform] = a

	// Collect the sums again in the order of the platforms, each of them once.
	r.Signed = nil
	for _, p := range slices.SortedFunc(maps.Keys(r.Archives), provider.Platform.Compare) {
		a := r.Archives[p]
		if a.Filename == "" {
			continue
		}
		s := all[a.Signed]
		a.Signed = slices.IndexFunc(r.Signed, s.equal)
		if a.Signed < 0 {
			a.Signed = len(r.Signed)
			r.Signed = append(r.Signed, s)
		}
		r.Archives[p] = a
	}
}

func (s signedSums) equal(t signedSums) bool {
	return bytes.Equal(s.Sums, t.Sums) && bytes.Equal(s.Signature, t.Signature) && slices.Equal(s.Keys, t.Keys)
}

func (s signedSums) lists(name string) bool {
	for field := range strings.FieldsSeq(string(s.Sums)) {
		if field == name {
			return true
		}
	}
	return false
}

func (s signedSums) evidence(filename string) provider.Evidence {
	e := provider.Evidence{Filename: filename, Sums: s.Sums, Signature: s.Signature}
	for _, k := range s.Keys {
		e.Keys = append(e.Keys, provider.Key(k))
	}
	return e
}

// Admits reports whether an archive is the one that was written, if any was.
func (a Receipt) Admits(d provider.Digests) bool { return a.ZH == "" || a.ZH == d.ZH }

// Listed returns the hashes that an index gives for the archive.
func (a Receipt) Listed() hashes.Set {
	if h1 := a.Hashes.Only(hashes.H1); len(h1) > 0 {
		return h1
	}
	return hashes.NewSet(a.ZH)
}
