package verify

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// parseSums returns the lines that are a digest and a name, and the number of the
// first that is neither that nor blank, or 0.
func parseSums(sums []byte) (files []provider.ReleaseFile, junk int) {
	number := 0
	for line := range strings.Lines(text.TrimBOM(string(sums))) {
		number++
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		if sum, err := hex.DecodeString(fields[0]); err == nil && len(sum) == sha256.Size && len(fields) > 1 {
			files = append(files, provider.ReleaseFile{Name: fields[1], Hash: hashes.FromSHA256(digest(sum))})
		} else if junk == 0 {
			junk = number
		}
	}
	return files, junk
}

// vouch adds to the verdict what the sums say about ref's archive and its release.
func vouch(verdict *provider.Verdict, ref provider.Ref, evidence provider.Evidence) error {
	files, junk := parseSums(evidence.Sums)
	own, err := findArchive(files, evidence, verdict.Signer)
	if err != nil {
		return err
	}
	name := parseName(evidence.Filename)
	if other := name.contradicts(ref); other != "" {
		return fail(CheckName,
			"its source offers %.200q, which by its name in SHA256SUMS is %s; tell whoever runs the source",
			evidence.Filename, other)
	}
	warn := func(format string, args ...any) {
		verdict.Warnings = append(verdict.Warnings,
			fmt.Sprintf("%s %s: ", ref.Addr, ref.Version)+fmt.Sprintf(format, args...))
	}
	switch other, isProvider := strings.CutPrefix(name.product, "terraform-provider-"); {
	case other == "" || other == ref.Addr.Type:
	case verdict.Signer.Carried:
		// One key signs many products, and only a registry can say that one was renamed.
		verdict.Signer = provider.Signer{Tier: provider.TierUnsigned}
		warn("the signature that the mirror carries is for another product, %.100q, so it counts as unsigned", other)
	case isProvider:
		warn("its archive is named for another provider, %.100q; check that the provider was renamed", other)
	}
	if junk > 0 {
		// The real tools then record no hash but that of the archive that they fetched.
		files, own = files[own:own+1], 0
		warn("line %d of SHA256SUMS is not a checksum and a name, so other platforms' checksums are not taken from it",
			junk)
	}
	assignPlatforms(files, own, name.product, ref)
	verdict.Archive, verdict.Files = files[own].Hash, files
	return nil
}

// findArchive returns the index of the first line for the evidence's file.
func findArchive(files []provider.ReleaseFile, evidence provider.Evidence, signer provider.Signer) (int, error) {
	index := func(name string) int {
		return slices.IndexFunc(files, func(f provider.ReleaseFile) bool { return f.Name == name })
	}
	sums, source := "the signed SHA256SUMS", "the registry's reply"
	if signer.Tier == provider.TierUnsigned {
		sums = "SHA256SUMS"
	}
	if !evidence.Authoritative {
		source = "the mirror"
	}
	switch i := index(evidence.Filename); {
	case i < 0 && index("*"+evidence.Filename) >= 0:
		return 0, fail(CheckSums, "%s marks %.200q with \"*\", which terraform and tofu take for part of the name; "+
			"the publisher must write it without sha256sum's binary mode", sums, evidence.Filename)
	case i < 0:
		return 0, fail(CheckSums, "%s has no line for %.200q; tell the publisher or whoever runs the source",
			sums, evidence.Filename)
	case evidence.Checksum != "" && evidence.Checksum != files[i].Hash:
		return 0, fail(CheckSums, "checksum mismatch for %.200q: %s gives %.100s, but %s gives %s. "+
			"The release's files may have been replaced after it was published; find out why from the publisher",
			evidence.Filename, source, evidence.Checksum, sums, files[i].Hash)
	default:
		return i, nil
	}
}

// assignPlatforms marks the packages of the release: at most one file for each
// platform, and for ref's the one that was asked about.
func assignPlatforms(files []provider.ReleaseFile, own int, product string, ref provider.Ref) {
	files[own].Platform = ref.Platform
	taken := map[provider.Platform]bool{ref.Platform: true}
	for i, f := range files {
		name := parseName(f.Name)
		sibling := name.zip && name.product == product && name.fitsVersion(ref.Version)
		if i != own && sibling && name.platform.Arch != "" && !taken[name.platform] {
			files[i].Platform, taken[name.platform] = name.platform, true
		}
	}
}
