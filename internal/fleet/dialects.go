package fleet

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// Dialects notes which tool each root of a job was taken for. The zero value is
// ready, and it is safe for concurrent use.
type Dialects struct {
	mu       sync.Mutex
	dirs     map[provider.Dialect][]string
	inferred bool // Some root's dialect is not one that its team declared.
}

// Add notes a root.
func (d *Dialects) Add(r root.Root) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.dirs == nil {
		d.dirs = map[provider.Dialect][]string{}
	}
	d.dirs[r.Dialect] = append(d.dirs[r.Dialect], r.Place.Dir)
	d.inferred = d.inferred || r.Team.Dialect == ""
}

// Warnings says that the roots are of both dialects, unless each one's was declared.
func (d *Dialects) Warnings() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.dirs) < 2 || !d.inferred {
		return nil
	}
	describe := func(dialect provider.Dialect) string {
		dirs := d.dirs[dialect]
		return fmt.Sprintf("%s for %s, such as %s", dialect, text.Count(len(dirs), "root"), text.Line(slices.Min(dirs)))
	}
	return []string{fmt.Sprintf("This run mixes dialects: %s, and %s. Choose one with -dialect, or set dialect in %s.",
		describe(provider.Terraform), describe(provider.Tofu), project.FileName)}
}
