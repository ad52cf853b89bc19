package verify

import (
	"cmp"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/provider"
)

// A fileName is what the name of a release's file says about it. What it does not
// say is zero. Nothing but the name binds a signed checksum to a version and a
// platform, so names that stray from PRODUCT_VERSION_OS_ARCH.zip are read too.
type fileName struct {
	product  string // in lower case; known only for a conventional name
	version  provider.Version
	numbers  bool // only the version's three numbers are known
	platform provider.Platform
	zip      bool
	manifest bool
}

func parseName(name string) fileName {
	name = strings.ToLower(name[strings.LastIndexAny(name, `/\`)+1:])
	stem, zip := strings.CutSuffix(strings.ReplaceAll(name, "x86_64", "amd64"), ".zip")
	n, ok := conventional(stem)
	if !ok {
		n = unconventional(stem)
	}
	n.zip, n.manifest = zip, strings.HasSuffix(name, "manifest.json")
	return n
}

func conventional(stem string) (fileName, bool) {
	parts := strings.Split(stem, "_")
	n := len(parts)
	if n < 4 {
		return fileName{}, false
	}
	version, err := provider.ParseVersion(strings.TrimPrefix(parts[n-3], "v"))
	if err != nil {
		return fileName{}, false
	}
	platform, err := provider.ParsePlatform(parts[n-2] + "_" + parts[n-1])
	return fileName{product: strings.Join(parts[:n-3], "_"), version: version, platform: canonical(platform)}, err == nil
}

var (
	loosePlatform = lazyregexp.New(`(?:^|[_.-])` +
		`(aix|darwin|dragonfly|freebsd|illumos|linux|macos|netbsd|openbsd|osx|solaris|windows)` +
		`(?:[_.-](386|aarch64|amd64|arm|arm64|armv[5-7]|i386|loong64|mips(?:64)?(?:le)?|ppc64(?:le)?|riscv64|s390x|x64|x86))?` +
		`(?:[_.-]|$)`)
	looseVersion = lazyregexp.New(`(?:^|[_-])v?(\d+\.\d+\.\d+)`)
)

// unconventional looks for a well-known platform and three numbers anywhere.
func unconventional(stem string) fileName {
	n := fileName{numbers: true}
	if m := looseVersion.FindStringSubmatch(stem); m != nil {
		n.version, _ = provider.ParseVersion(m[1])
	}
	// A provider may be called "windows", so its own name is left out of the search.
	if rest, ok := strings.CutPrefix(stem, "terraform-provider-"); ok {
		stem = strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz0123456789")
	}
	if all := loosePlatform.FindAllStringSubmatch(stem, -1); all != nil {
		last := all[len(all)-1]
		n.platform = canonical(provider.Platform{OS: last[1], Arch: last[2]})
	}
	return n
}

// canonical turns other spellings into Go's. A universal binary has no Arch.
func canonical(p provider.Platform) provider.Platform {
	p = provider.Platform{OS: strings.ToLower(p.OS), Arch: strings.ToLower(p.Arch)}
	if p.OS == "macos" || p.OS == "osx" {
		p.OS = "darwin"
	}
	switch p.Arch {
	case "x64", "amd64v1":
		p.Arch = "amd64"
	case "x86", "i386":
		p.Arch = "386"
	case "aarch64":
		p.Arch = "arm64"
	case "armv5", "armv6", "armv7":
		p.Arch = "arm"
	case "all", "universal":
		p.Arch = ""
	}
	return p
}

// contradicts says what else the file is, or returns "" if it may be ref's archive.
func (n fileName) contradicts(ref provider.Ref) string {
	want := canonical(ref.Platform)
	switch {
	case n.manifest:
		return "the release's manifest"
	case !n.fitsVersion(ref.Version):
		return "of another version, " + n.version.String()
	case cmp.Or(n.platform.OS, want.OS) != want.OS || cmp.Or(n.platform.Arch, want.Arch) != want.Arch:
		return "for another platform, " + strings.TrimSuffix(n.platform.String(), "_")
	}
	return ""
}

// fitsVersion lets a name leave out the build metadata.
func (n fileName) fitsVersion(v provider.Version) bool {
	v.Prerelease = strings.ToLower(v.Prerelease)
	v.Metadata = strings.ToLower(v.Metadata)
	if n.numbers {
		v.Prerelease = ""
	}
	if n.version.Metadata == "" {
		v.Metadata = ""
	}
	return n.version == v || n.numbers && n.version.IsZero()
}
