package install_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/fsx"
)

func TestAnInstalledProviderTakesTheLinkModeThatIsAskedFor(t *testing.T) {
	w := newWorld(t)
	w.opts.Link = install.LinkSymlink
	stored, locked := w.install(request())
	files, err := os.ReadDir(stored.Dir)
	w.check(err)
	modes := []install.LinkMode{install.LinkSymlink, install.LinkHard, install.LinkCopy}
	for _, first := range modes {
		for _, second := range append(modes, install.LinkAuto) {
			dir := t.TempDir()
			w.opts.Link = first
			w.installIn(dir, request(locked...))
			w.opts.Link = second
			p, _ := w.installIn(dir, request(locked...))
			w.wantNoRequest()
			got := install.LinkCopy
			if _, err := os.Readlink(p.Dir); err == nil {
				got = install.LinkSymlink
			} else if name := files[0].Name(); fsx.Same(filepath.Join(p.Dir, name), filepath.Join(stored.Dir, name)) {
				got = install.LinkHard
			}
			if got != second && (second != install.LinkAuto || got != first) {
				t.Errorf("%s and then %s gave %s", first, second, got)
			}
		}
	}
}
