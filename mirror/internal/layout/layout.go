package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/tfdeps/tfdeps/provider"
)

// The names and suffixes of the files in a provider's folder.
const (
	IndexName      = "index.json"
	DocumentSuffix = ".json"
	EvidenceSuffix = ".evidence"
	archiveSuffix  = ".zip"
	PrivateName    = "tfdeps.private"
	digestsName    = ".tfdeps-digests"
	LockName       = ".tfdeps-lock"
)

// A Folder is the folder of one provider in a mirror.
type Folder struct {
	Path string
	Addr provider.Addr
}

// FolderOf returns the folder in which addr is written.
func FolderOf(root string, addr provider.Addr) Folder {
	return Folder{filepath.Join(root, string(addr.Host), addr.Namespace, addr.Type), addr}
}

// Join returns the path of a file in the folder.
func (f Folder) Join(name string) string { return filepath.Join(f.Path, name) }

// IsPrivate reports whether the provider was fetched with credentials. If that
// cannot be told, it errs on the side of secrecy.
func (f Folder) IsPrivate() bool {
	_, err := os.Lstat(f.Join(PrivateName))
	return !errors.Is(err, fs.ErrNotExist)
}

// findFolders lists the providers' folders below root. Like the real tools, it
// takes any spelling of an address, and follows no link below root.
func findFolders(root string) ([]Folder, error) {
	var found []Folder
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
			addr, ok := completeAddr(longer)
			if ok && len(longer) == 3 {
				found = append(found, Folder{path, addr})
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

// completeAddr reports whether parts begin a valid address.
func completeAddr(parts []string) (provider.Addr, bool) {
	full := []string{"x", "x", "x"}
	copy(full, parts)
	addr, err := provider.ParseAddr(strings.Join(full, "/"), provider.Terraform)
	return addr, err == nil
}

// An Entry is one package in a folder.
type Entry struct {
	// Ref has the version as the name spells it.
	Ref provider.Ref
	// Name is relative to the folder.
	Name     string
	Unpacked bool
}

// Lower returns v as the real tools read it from the name of a zip. Indexes list
// that form, and files about a release are named by it.
func Lower(v provider.Version) provider.Version {
	v.Prerelease = strings.ToLower(v.Prerelease)
	v.Metadata = strings.ToLower(v.Metadata)
	return v
}

// Entries lists the packages in order of name, so unpacked ones come first.
func (f Folder) Entries() ([]Entry, error) {
	files, err := os.ReadDir(f.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return f.entriesAmong(files)
}

func (f Folder) entriesAmong(files []fs.DirEntry) ([]Entry, error) {
	var found []Entry
	for _, file := range files {
		if file.IsDir() {
			unpacked, err := f.unpackedIn(file.Name())
			if err != nil {
				return nil, err
			}
			found = append(found, unpacked...)
			continue
		}
		ref, ok := ParseArchiveName(f.Addr, file.Name())
		if ok && f.leadsTo(file, file.Name(), 0) {
			found = append(found, Entry{Ref: ref, Name: file.Name()})
		}
	}
	return found, nil
}

func (f Folder) unpackedIn(name string) ([]Entry, error) {
	version, err := provider.ParseVersion(name)
	if err != nil {
		return nil, nil
	}
	files, err := os.ReadDir(f.Join(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []Entry
	for _, file := range files {
		slot := filepath.Join(name, file.Name())
		if platform, err := provider.ParsePlatform(file.Name()); err == nil && f.leadsTo(file, slot, fs.ModeDir) {
			found = append(found, Entry{provider.Ref{Addr: f.Addr, Version: version, Platform: platform}, slot, true})
		}
	}
	return found, nil
}

// leadsTo reports whether a file is of that type, or a link to such a file.
func (f Folder) leadsTo(file fs.DirEntry, name string, want fs.FileMode) bool {
	if file.Type() == want {
		return true
	}
	info, err := os.Stat(f.Join(name))
	return err == nil && info.Mode().Type() == want
}

// ParseArchiveName reads terraform-provider-TYPE_VERSION_OS_ARCH.zip, in any letter case.
func ParseArchiveName(addr provider.Addr, name string) (provider.Ref, bool) {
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

// Folders lists the folders of all providers in the mirror at root.
func Folders(root string) ([]Folder, error) {
	found, err := findFolders(root)
	if err != nil {
		return nil, unreadableMirror(root, err)
	}
	return found, nil
}

// unreadableMirror explains a failure to list the mirror at root.
func unreadableMirror(root string, err error) error {
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot read the mirror folder %s: %w", root, err)
	case strings.ContainsAny(root, "$%") || slices.Contains(strings.Split(filepath.ToSlash(root), "/"), "~"):
		return fmt.Errorf("the mirror folder %s does not exist; "+
			"variables and ~ are not expanded in a mirror's path, so write it out in full", root)
	}
	return fmt.Errorf("the mirror folder %s does not exist; create it or correct the path", root)
}

// Absolute returns the path of a mirror as messages and origins give it.
func Absolute(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return dir
}

// ParseURLHost parses a host that may be in punycode.
func ParseURLHost(s string) (provider.Host, error) {
	name, port, hasPort := strings.Cut(s, ":")
	name, err := idna.Punycode.ToUnicode(strings.ToLower(name))
	if err != nil {
		return "", err
	}
	if hasPort {
		name += ":" + port
	}
	return provider.ParseHost(name)
}
