package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// The names and suffixes of the files in a provider's folder.
const (
	indexName      = "index.json"
	documentSuffix = ".json"
	evidenceSuffix = ".evidence"
	archiveSuffix  = ".zip"
	privateName    = "tfdeps.private"
	digestsName    = ".tfdeps-digests"
	lockName       = ".tfdeps-lock"
)

// A folder is the folder of one provider in a mirror.
type folder struct {
	path string
	addr provider.Addr
}

// folderOf returns the folder in which addr is written.
func folderOf(root string, addr provider.Addr) folder {
	return folder{filepath.Join(root, string(addr.Host), addr.Namespace, addr.Type), addr}
}

// join returns the path of a file in the folder.
func (f folder) join(name string) string { return filepath.Join(f.path, name) }

// isPrivate reports whether the provider was fetched with credentials. If that
// cannot be told, it errs on the side of secrecy.
func (f folder) isPrivate() bool {
	_, err := os.Lstat(f.join(privateName))
	return !errors.Is(err, fs.ErrNotExist)
}

// findFolders lists the providers' folders below root: all of them, or those of
// one address. Like the real tools, it takes any spelling of an address, and
// follows no link below root.
func findFolders(root string, only provider.Addr) ([]folder, error) {
	var found []folder
	var descend func(dir string, parts []string) error
	descend = func(dir string, parts []string) error {
		entries, err := os.ReadDir(dir)
		if err != nil && (len(parts) == 0 || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		for _, e := range entries {
			if !e.IsDir() {
				continue
			}
			path := filepath.Join(dir, e.Name())
			longer := slices.Concat(parts, []string{e.Name()})
			addr, ok := completeAddr(longer, only)
			if ok && len(longer) == 3 {
				found = append(found, folder{path, addr})
			} else if ok {
				if err := descend(path, longer); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := descend(root, nil)
	return found, err
}

// completeAddr reports whether parts begin a valid address, and unless only is
// zero, that address.
func completeAddr(parts []string, only provider.Addr) (provider.Addr, bool) {
	full := []string{"x", "x", "x"}
	if only != (provider.Addr{}) {
		full = []string{string(only.Host), only.Namespace, only.Type}
	}
	copy(full, parts)
	addr, err := provider.ParseAddr(strings.Join(full, "/"), provider.Terraform)
	return addr, err == nil && (only == provider.Addr{} || addr == only)
}

// An entry is one package in a folder.
type entry struct {
	// ref has the version as the name spells it.
	ref provider.Ref
	// name is relative to the folder.
	name     string
	unpacked bool
}

// lower returns v as the real tools read it from the name of a zip. Indexes list
// that form, and files about a release are named by it.
func lower(v provider.Version) provider.Version {
	v.Prerelease = strings.ToLower(v.Prerelease)
	v.Metadata = strings.ToLower(v.Metadata)
	return v
}

// entries lists the packages in order of name, so unpacked ones come first.
func (f folder) entries() ([]entry, error) {
	files, err := os.ReadDir(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []entry
	for _, file := range files {
		if file.IsDir() {
			unpacked, err := f.unpackedIn(file.Name())
			if err != nil {
				return nil, err
			}
			found = append(found, unpacked...)
			continue
		}
		ref, ok := parseArchiveName(f.addr, file.Name())
		if ok && f.leadsTo(file, file.Name(), 0) {
			found = append(found, entry{ref: ref, name: file.Name()})
		}
	}
	return found, nil
}

func (f folder) unpackedIn(name string) ([]entry, error) {
	version, err := provider.ParseVersion(name)
	if err != nil {
		return nil, nil
	}
	files, err := os.ReadDir(f.join(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []entry
	for _, file := range files {
		slot := filepath.Join(name, file.Name())
		if platform, err := provider.ParsePlatform(file.Name()); err == nil && f.leadsTo(file, slot, fs.ModeDir) {
			found = append(found, entry{provider.Ref{Addr: f.addr, Version: version, Platform: platform}, slot, true})
		}
	}
	return found, nil
}

// leadsTo reports whether a file is of that type, or a link to such a file.
func (f folder) leadsTo(file fs.DirEntry, name string, want fs.FileMode) bool {
	if file.Type() == want {
		return true
	}
	info, err := os.Stat(f.join(name))
	return err == nil && info.Mode().Type() == want
}

// parseArchiveName reads terraform-provider-TYPE_VERSION_OS_ARCH.zip, in any letter case.
func parseArchiveName(addr provider.Addr, name string) (provider.Ref, bool) {
	head, rest, _ := strings.Cut(name, "_")
	spelled, rest, _ := strings.Cut(rest, "_")
	rest, isZip := strings.CutSuffix(strings.ToLower(rest), archiveSuffix)
	if !isZip || strings.ToLower(head) != "terraform-provider-"+addr.Type {
		return provider.Ref{}, false
	}
	version, versionErr := provider.ParseVersion(spelled)
	platform, platformErr := provider.ParsePlatform(rest)
	return provider.Ref{Addr: addr, Version: version, Platform: platform}, versionErr == nil && platformErr == nil
}

// folders lists the providers' folders in the mirror at root: all of them if only
// is zero, or else those of that address.
func folders(root string, only provider.Addr) ([]folder, error) {
	found, err := findFolders(root, only)
	switch {
	case err == nil:
		return found, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot read the mirror folder %s: %w", root, err)
	case strings.ContainsAny(root, "$%") || slices.Contains(strings.Split(filepath.ToSlash(root), "/"), "~"):
		return nil, fmt.Errorf("the mirror folder %s does not exist; "+
			"variables and ~ are not expanded in a mirror's path, so write it out in full", root)
	}
	return nil, fmt.Errorf("the mirror folder %s does not exist; create it or correct the path", root)
}

// absolute returns the path of a mirror as messages and origins give it.
func absolute(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return dir
}
