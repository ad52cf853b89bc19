package gitfetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
)

// A tally counts a package against the limits, across all its repositories.
type tally struct {
	entries    int
	bytes      int64
	submodules int
}

// A gitlink is the entry of a tree that stands for a submodule.
type gitlink struct{ path, commit string }

// checkOut writes a commit's files, and then its submodules'. Git's own recursion
// would write a submodule before it could be counted.
func (r *repo) checkOut(ctx context.Context, commit string, used *tally) error {
	listing, err := r.run(ctx, "ls-tree", "-r", "-t", "-l", "-z", commit)
	if err != nil {
		return err
	}
	links, err := used.add(listing)
	if err != nil {
		return err
	}
	_, err = r.runner.RunFilters(ctx, r.Repo,
		"checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
	if err != nil {
		return err
	}
	// Like the real tools, leave a submodule empty if nothing says where it is from.
	if _, err := os.Lstat(filepath.Join(r.Dir, ".gitmodules")); len(links) == 0 || err != nil {
		return nil
	}
	remotes, err := r.submoduleRemotes(ctx)
	if err != nil {
		return err
	}
	for _, link := range links {
		if remotes[link.path] == "" {
			continue
		}
		if err := r.checkOutSubmodule(ctx, link, remotes[link.path], used); err != nil {
			return fmt.Errorf("the submodule %q: %w", link.path, err)
		}
	}
	return nil
}

// add counts the output of ls-tree, and returns its submodules. It refuses a tree that
// is past the limits before it is written: a small repository can name one file many times.
func (t *tally) add(listing string) ([]gitlink, error) {
	t.entries += strings.Count(listing, "\x00")
	if t.entries > limits.Entries {
		return nil, limits.TooMany("files and folders in the package", limits.Entries)
	}
	var links []gitlink
	for line := range strings.SplitSeq(listing, "\x00") {
		head, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(head) // mode, type, ID and size
		if len(fields) != 4 {
			continue
		}
		if fields[1] == "commit" {
			links = append(links, gitlink{path: path, commit: fields[2]})
		}
		size, _ := strconv.ParseInt(fields[3], 10, 64) // "-" for anything but a file
		if size > limits.Unpacked-t.bytes {
			return nil, limits.TooLarge("the package", limits.Unpacked)
		}
		t.bytes += size
	}
	t.submodules += len(links)
	if t.submodules > limits.Submodules {
		return nil, limits.TooMany("git submodules in the package", limits.Submodules)
	}
	return links, nil
}

// submoduleRemotes returns the URLs of the submodules that are to be fetched, by path.
func (r *repo) submoduleRemotes(ctx context.Context) (map[string]string, error) {
	// This checks .gitmodules, and puts each URL in the configuration, in its absolute form.
	if _, err := r.run(ctx, "submodule", "--quiet", "init"); err != nil {
		return nil, err
	}
	declared, err := r.settings(ctx, "--file=.gitmodules")
	if err != nil {
		return nil, err
	}
	configured, err := r.settings(ctx)
	if err != nil {
		return nil, err
	}
	remotes := map[string]string{}
	for _, setting := range declared.names {
		submodule, isPath := strings.CutSuffix(setting, ".path")
		if isPath && strings.HasPrefix(submodule, "submodule.") && configured.values[submodule+".update"] != "none" {
			remotes[declared.values[setting]] = configured.values[submodule+".url"]
		}
	}
	return remotes, nil
}

// A configuration is a list of git's settings.
type configuration struct {
	names  []string          // in the order that git reads them
	values map[string]string // the last of each name
}

func (r *repo) settings(ctx context.Context, options ...string) (configuration, error) {
	out, err := r.run(ctx, append([]string{"config", "--list", "-z"}, options...)...)
	c := configuration{values: map[string]string{}}
	for setting := range strings.SplitSeq(out, "\x00") {
		name, value, _ := strings.Cut(setting, "\n")
		c.names = append(c.names, name)
		c.values[name] = value
	}
	return c, err
}

func (r *repo) checkOutSubmodule(ctx context.Context, link gitlink, remote string, used *tally) error {
	if !r.isEmptyFolder(link.path) {
		return errors.New("a file or a link has its name too; ask the package's author to remove one of them")
	}
	sub := &repo{Repo: r.Repo, runner: r.runner}
	sub.Dir, sub.Submodule, sub.url.Remote = paths.Under(r.Dir, link.path), true, remote
	defer sub.close()
	if err := sub.create(); err != nil {
		return err
	}
	if _, err := sub.fetch(ctx, link.commit); err != nil {
		return err
	}
	return sub.checkOut(ctx, link.commit, used)
}

// isEmptyFolder reports whether path is an empty folder that is reached through no
// link. A tree can give two entries one name, or names that differ only in case.
func (r *repo) isEmptyFolder(path string) bool {
	dir := r.Dir
	for name := range strings.SplitSeq(path, "/") {
		dir = filepath.Join(dir, name)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !filepath.IsLocal(name) {
			return false
		}
	}
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}
