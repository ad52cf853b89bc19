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
	"github.com/tfdeps/tfdeps/internal/modstore"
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
func (r *repo) checkOut(ctx context.Context, commit string, used *tally) ([]modstore.Note, error) {
	listing, err := r.run(ctx, "ls-tree", "-r", "-t", "-l", "-z", commit)
	if err != nil {
		return nil, err
	}
	links, err := used.add(listing)
	if err != nil {
		return nil, err
	}
	_, err = r.runner.RunFilters(ctx, r.Repo,
		"checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
	if err != nil {
		return nil, err
	}
	// Like the real tools, leave a submodule empty if nothing says where it is from.
	if _, err := os.Lstat(filepath.Join(r.Dir, ".gitmodules")); len(links) == 0 || err != nil {
		return nil, nil
	}
	submodules, err := r.submodules(ctx)
	if err != nil {
		return nil, err
	}
	var notes []modstore.Note
	for _, link := range links {
		if submodules[link.path].remote == "" {
			continue
		}
		more, err := r.checkOutSubmodule(ctx, link, submodules[link.path], used)
		if err != nil {
			return nil, fmt.Errorf("the submodule %q: %w", link.path, err)
		}
		notes = append(notes, more...)
	}
	return notes, nil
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

// A submodule says where a gitlink's commit is to be had.
type submodule struct {
	remote string
	// unwanted says that the user's settings turn it off.
	unwanted bool
}

// submodules returns those that are to be fetched, by path. Only the repository
// decides which they are, so that a commit has the same files on every machine.
func (r *repo) submodules(ctx context.Context) (map[string]submodule, error) {
	// This checks .gitmodules, and puts each URL in the configuration, in its absolute form.
	if _, err := r.run(ctx, "submodule", "--quiet", "init", "--", "."); err != nil {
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
	byPath := map[string]submodule{}
	for _, setting := range declared.names {
		section, isPath := strings.CutSuffix(setting, ".path")
		if !isPath || !strings.HasPrefix(section, "submodule.") || declared.values[section+".update"] == "none" {
			continue
		}
		byPath[declared.values[setting]] = submodule{
			remote:   configured.values[section+".url"],
			unwanted: configured.values[section+".update"] == "none" || configured.values[section+".active"] == "false",
		}
	}
	return byPath, nil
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

func (r *repo) checkOutSubmodule(
	ctx context.Context, link gitlink, from submodule, used *tally,
) ([]modstore.Note, error) {
	if !r.isEmptyFolder(link.path) {
		return nil, errors.New("a file or a link has its name too; ask the package's author to remove one of them")
	}
	sub := &repo{Repo: r.Repo, runner: r.runner}
	sub.Dir, sub.Submodule, sub.Remote = paths.Under(r.Dir, link.path), true, from.remote
	defer sub.close()
	if err := sub.create(sha1Format); err != nil {
		return nil, err
	}
	if _, err := sub.fetch(ctx, link.commit); err != nil {
		if from.unwanted && ctx.Err() == nil { // The real tools would not have tried.
			return []modstore.Note{{Name: link.path, Kind: modstore.MissingSubmodule}}, nil
		}
		return nil, err
	}
	notes, err := sub.checkOut(ctx, link.commit, used)
	for i, note := range notes {
		notes[i].Name = link.path + "/" + note.Name
	}
	if from.unwanted {
		notes = append(notes, modstore.Note{Name: link.path, Kind: modstore.UnwantedSubmodule})
	}
	return notes, err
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
