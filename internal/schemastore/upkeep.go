package schemastore

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// An Item describes one entry.
type Item struct {
	ID string
	// Ref is the provider, and Tool is what answered, such as "tofu 1.11.5". Both
	// are zero if the entry is too damaged to say.
	Ref      provider.Ref
	Tool     string
	Size     int64
	LastUsed time.Time
}

// List returns the entries of every scope. It reads only the start of each.
func (s *Store) List() ([]Item, error) {
	files, err := os.ReadDir(filepath.Join(s.dir, answersDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var items []Item
	for _, file := range files {
		info, err := file.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue // It was pruned meanwhile, or is not ours.
		}
		item := Item{ID: file.Name(), Size: info.Size(), LastUsed: info.ModTime()}
		item.Ref, item.Tool = parseLabel(s.readLabel(item.ID))
		items = append(items, item)
	}
	return items, nil
}

// readLabel returns an entry's second line, or "" if it has none.
func (s *Store) readLabel(id string) string {
	file, err := limits.Open(s.Path(id))
	if err != nil {
		return ""
	}
	defer file.Close()
	header, _ := io.ReadAll(io.LimitReader(file, maxHeader))
	_, rest, _ := strings.Cut(string(header), "\n")
	label, _, _ := strings.Cut(rest, "\n")
	return label
}

func parseLabel(label string) (ref provider.Ref, tool string) {
	fields := strings.Fields(label)
	if len(fields) != 6 {
		return provider.Ref{}, ""
	}
	addr, addrErr := provider.ParseAddr(fields[0], provider.Terraform)
	version, versionErr := provider.ParseVersion(fields[1])
	platform, platformErr := provider.ParsePlatform(fields[2])
	if errors.Join(addrErr, versionErr, platformErr) != nil {
		return provider.Ref{}, ""
	}
	return provider.Ref{Addr: addr, Version: version, Platform: platform}, fields[4] + " " + fields[5]
}

// Verify reports whether an entry still has its checksum.
func (s *Store) Verify(id string) (sound bool, err error) {
	_, err = s.read(id)
	if errors.Is(err, errDamaged) {
		return false, nil
	}
	return err == nil, err
}

// Remove removes an entry, if it exists.
func (s *Store) Remove(id string) error {
	err := os.Remove(s.Path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
