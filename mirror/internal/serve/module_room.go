package serve

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/mirror/internal/evict"
)

// surveyModules lists the zips of modules. Entries with the same files share one, and go together.
func (h *Handler) surveyModules() (items []evict.Item, size int64, err error) {
	folder := h.moduleFolder()
	listed, err := folder.List()
	for _, l := range listed {
		size += sizeOfFiles(filepath.Dir(l.Path))
		seen := map[string]bool{}
		for _, e := range l.Entries {
			name := modmirror.ArchivePath(l.Source, e)
			info, err := os.Lstat(folder.Path(name))
			if err != nil || seen[name] {
				continue
			}
			seen[name] = true
			remove := func(ctx context.Context) (int64, error) {
				before := sizeOf(l.Path)
				_, err := folder.Remove(ctx, l.Source, func(o modmirror.Entry) bool { return o.Archive == e.Archive })
				return info.Size() + max(0, before-sizeOf(l.Path)), err
			}
			items = append(items, evict.Item{
				Name: name, Group: l.Source, Kind: moduleSubject,
				Size: info.Size(), Written: info.ModTime(), Remove: remove,
			})
		}
	}
	return items, size, err
}
