package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// These checks hold a run to what was published, so they work with one tool
// alone. What they return is compared between tools, byte for byte.

var lockedHash = regexp.MustCompile(`(h1|zh):[^"]+`)

// inOneDialect evens out the one word of a lock's header in which the dialects differ.
func inOneDialect(lock string) string {
	return strings.Replace(lock, `"tofu init"`, `"terraform init"`, 1)
}

// checkLocks wants one lock in all roots, with every zh and these platforms' h1.
func (b *bench) checkLocks(roots, platforms []string) (files, error) {
	var first files
	for _, root := range roots {
		lock, err := os.ReadFile(filepath.Join(root, lockName))
		if err != nil {
			return nil, err
		}
		got := files{lockName: inOneDialect(string(lock))}
		if first == nil {
			first = got
		} else if err := got.compare(first, "the first root's"); err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
	}
	var got, want hashes.Set
	for _, h := range lockedHash.FindAllString(first[lockName], -1) {
		got = got.With(hashes.Hash(h))
	}
	for _, p := range b.published {
		want = want.With(p.ZH...)
		for _, platform := range platforms {
			want = want.With(p.Packages[platform].H1)
		}
	}
	if !slices.Equal(got, want) {
		return nil, fmt.Errorf("the lock lacks %v, and should not have %v", want.Without(got...), got.Without(want...))
	}
	return first, nil
}

// checkInstalled hashes the last root's providers. The other roots, which could
// take a terabyte of hashing, must have executables of the same size.
func (b *bench) checkInstalled(ctx context.Context, roots []string) error {
	last := roots[len(roots)-1]
	for _, p := range b.published {
		pkg := p.Current()
		platform := provider.CurrentPlatform().String()
		slot := filepath.Join(".terraform", "providers", p.Addr.String(), p.Version.String(), platform)
		if h1, err := hashes.Dir(ctx, filepath.Join(last, slot)); err != nil {
			return err
		} else if h1 != pkg.H1 {
			return fmt.Errorf("%s was installed with %s, want %s", pkg.Ref, h1, pkg.H1)
		}
		sizes := map[int64]bool{}
		for _, root := range roots {
			executable := build{name: p.Addr.Type, version: p.Version.String()}.executable()
			info, err := os.Stat(filepath.Join(root, slot, executable))
			if err != nil {
				return err
			}
			sizes[info.Size()] = true
		}
		if len(sizes) > 1 {
			return fmt.Errorf("the roots have executables of %d sizes for %s", len(sizes), pkg.Ref)
		}
	}
	return nil
}

// checkMirror wants exactly the published archives, and the indexes beside them.
// It leaves out files that are neither, such as signatures: no client reads them.
func (b *bench) checkMirror(ctx context.Context, dir string) (files, error) {
	tree, err := readTree(dir, func(file string) (string, bool, error) {
		switch filepath.Ext(file) {
		case ".zip":
			zh, err := hashes.Archive(ctx, file)
			return string(zh), true, err
		case ".json":
			return readText(file)
		}
		return "", false, nil
	})
	if err != nil {
		return nil, err
	}
	want := files{}
	for _, p := range b.published {
		index := path.Join(p.Addr.String(), "index.json")
		version := path.Join(p.Addr.String(), p.Version.String()+".json")
		want[index], want[version] = tree[index], tree[version]
		for _, pkg := range p.Packages {
			want[path.Join(p.Addr.String(), pkg.Ref.Filename())] = string(pkg.ZH)
			if !strings.Contains(tree[index], p.Version.String()) || !strings.Contains(tree[version], string(pkg.H1)) {
				return nil, fmt.Errorf("the mirror's indexes do not list %s with %s", pkg.Ref, pkg.H1)
			}
		}
	}
	return tree, tree.compare(want, "the published")
}

// readTree returns what read keeps of the files below dir, outside any .git.
func readTree(dir string, read func(file string) (content string, keep bool, err error)) (files, error) {
	tree := files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		content, keep, err := read(filepath.Join(dir, filepath.FromSlash(name)))
		if keep {
			tree[name] = content
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	return tree, nil
}

func readText(file string) (content string, keep bool, err error) {
	data, err := os.ReadFile(file)
	return string(data), true, err
}
