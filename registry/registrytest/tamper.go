package registrytest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Tamper is a way to serve a release dishonestly. Each applies to all of the
// release's platforms, and an installer should refuse every one.
type Tamper string

// The ways to tamper with a release.
const (
	// SwappedArchive serves another sound zip, and changes nothing else.
	SwappedArchive Tamper = "swapped archive"
	// EditedSums serves another zip, with sums and replies that agree with it.
	// Only the signature, which is of the old sums, gives it away.
	EditedSums Tamper = "edited sums"
	// WrongKey lists a key other than the one that made the signature.
	WrongKey Tamper = "wrong key"
	// WrongChecksum gives a checksum in the reply that is not the one in the
	// signed sums, as when a release's files were replaced after it was indexed.
	WrongChecksum Tamper = "wrong checksum"
	// OtherPlatform answers for each platform with the next one's archive, which
	// is duly signed. It needs two platforms. The real tools do not notice it.
	OtherPlatform Tamper = "other platform"
)

func (rel *release) tamper() (err error) {
	honestOffers, honestFiles := maps.Clone(rel.offers), maps.Clone(rel.files)
	switch rel.spec.Tamper {
	case "":
	case SwappedArchive:
		err = rel.swapArchives()
		rel.offers = honestOffers
	case EditedSums:
		err = rel.swapArchives()
		sums, _ := rel.sums()
		rel.files[rel.prefix+sumsName] = newBlob(sums)
	case WrongKey:
		rel.listedKey, err = NewKey(KeyOptions{})
	case WrongChecksum:
		err = rel.swapArchives()
		rel.files = honestFiles
	case OtherPlatform:
		platforms := rel.spec.platforms()
		if len(platforms) < 2 {
			return errors.New("OtherPlatform needs a release with two platforms or more")
		}
		for i, name := range platforms {
			rel.offers[name] = honestOffers[platforms[(i+1)%len(platforms)]]
		}
	default:
		return fmt.Errorf("unknown Tamper %q", rel.spec.Tamper)
	}
	return err
}

func (rel *release) swapArchives() error {
	for _, o := range slices.Collect(maps.Values(rel.offers)) {
		if err := rel.add(o.Ref, Archive{}, rel.spec.Build+" swapped"); err != nil {
			return err
		}
	}
	return nil
}
