package diff

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/lists"
)

// This file copies a commit's configuration files to a temporary folder, so that they
// are read by the same rules as those of the working tree. The whole repository's are
// copied, since a root module may call a local module anywhere in it.

// isConfigName reports whether a file may be a configuration, a test or variables.
func isConfigName(name string) bool {
	suffixes := []string{".tf", ".tofu", ".tfvars", ".tftest", ".tofutest"}
	return slices.Contains(suffixes, path.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".json"), ".hcl")))
}

// export makes the side's folder a copy of repo.Dir as it was in a commit, unless
// only locks have changed since. The caller must close the side.
func (e Engine) export(ctx context.Context, repo git.Reader, commit string, s *side) error {
	top := checkout.Top(repo.Dir)
	below, err := filepath.Rel(top, fsx.Resolve(repo.Dir))
	if err != nil {
		return err
	}
	repo.Dir = top
	// If git cannot tell what changed, as in a partial clone that is offline, anything may have.
	changed, err := repo.Changed(ctx, commit)
	mayMatter := func(file string) bool {
		rel, _ := filepath.Rel(top, file)
		return !isLockName(filepath.Base(file)) && !e.isGenerated(filepath.ToSlash(rel))
	}
	if err == nil && !slices.ContainsFunc(changed, mayMatter) {
		s.sameConfigs = true
		return nil
	}
	entries, err := listTree(ctx, repo, commit, true)
	if err != nil {
		return err
	}
	dir, release, err := fsx.Stage(e.Roots.Env.TempDir())
	if err != nil {
		return err
	}
	s.release = release
	s.exported = fsx.Resolve(dir)
	s.dir = filepath.Join(s.exported, below)
	// All is written through an os.Root, so that no name or link of the commit leads out of the copy.
	to, err := os.OpenRoot(s.exported)
	if err != nil {
		return err
	}
	defer to.Close()

	var files, links []blob
	hasChanged := lists.Set(changed)
	for _, entry := range entries {
		inWorkTree := filepath.Join(top, filepath.FromSlash(entry.path))
		switch {
		case e.isGenerated(entry.path) || !filepath.IsLocal(entry.path):
		case entry.mode == submoduleMode && !hasChanged[inWorkTree]:
			s.exportFault = cmp.Or(s.exportFault, writeLink(to, entry.path, inWorkTree))
		case entry.mode == submoduleMode:
		case isConfigName(entry.path):
			files = append(files, entry.followed(commit))
		case entry.mode == linkMode:
			links = append(links, entry)
		}
	}
	write := func(b blob, src []byte, err error) {
		switch {
		case err != nil:
		case isConfigName(b.path):
			err = errors.Join(to.MkdirAll(path.Dir(b.path), 0o700), to.WriteFile(b.path, src, 0o600))
		case !path.IsAbs(string(src)) && filepath.IsLocal(path.Join(path.Dir(b.path), string(src))):
			err = writeLink(to, b.path, string(src)) // It may lead to a module's folder.
		}
		s.exportFault = cmp.Or(s.exportFault, err)
	}
	return readBlobs(ctx, repo, s.name, slices.Concat(files, links), limits.ConfigFile, write)
}

func writeLink(to *os.Root, name, target string) error {
	return errors.Join(to.MkdirAll(path.Dir(name), 0o700), to.Symlink(target, name))
}

// close removes the side's copy of a commit, if it has one.
func (s *side) close() {
	if s.release != nil {
		s.release()
	}
}

// withoutExport returns a message with the revision in place of the folder that it was copied to.
func (s *side) withoutExport(message string) string {
	if s.exported == "" {
		return message
	}
	return strings.ReplaceAll(message, s.exported, s.name+":")
}
