package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

const (
	lockName = ".terraform.lock.hcl"

	// These are folders of a tool's. Only the cold store is used by unrelated rows.
	coldStore   = "store-cold"
	warmStore   = "store-warm"
	lockStore   = "store-lock"
	mirrorStore = "store-mirror"
	mirrorDir   = "mirror"
)

// checkout makes a new repository whose roots require all the providers and call
// one shared local module. Each root also gets the extra files.
func (t *tool) checkout(count int, extra files) (repo string, roots []string, err error) {
	var required strings.Builder
	for _, p := range t.published {
		const requirement = "    %s = { source = %q, version = \"~> %d.0\" }\n"
		fmt.Fprintf(&required, requirement, p.Addr.Type, p.Addr, p.Version.Major)
	}
	config := "terraform {\n  required_providers {\n" + required.String() + "  }\n}\n"
	if repo, err = t.empty("repo"); err != nil {
		return "", nil, err
	}
	errs := []error{files{"modules/common/main.tf": config}.write(repo)}
	for i := range count {
		root := filepath.Join(repo, "roots", fmt.Sprintf("%04d", i))
		main := config + "\nmodule \"common\" {\n  source = \"../../modules/common\"\n}\n"
		main += fmt.Sprintf("\noutput \"root\" {\n  value = %d\n}\n", i)
		roots, errs = append(roots, root), append(errs, files{"main.tf": main}.write(root), extra.write(root))
	}
	return repo, roots, errors.Join(errs...)
}

func initCold(count int) func(*tool, context.Context) (measurement, error) {
	return func(t *tool, ctx context.Context) (measurement, error) {
		if _, err := t.empty(coldStore); err != nil {
			return measurement{}, err
		}
		return t.init(ctx, coldStore, count, nil)
	}
}

func initWarm(count int, locked bool) func(*tool, context.Context) (measurement, error) {
	return func(t *tool, ctx context.Context) (measurement, error) {
		lock, err := t.warm(warmStore, lockName, func() error {
			_, err := t.init(ctx, warmStore, 1, nil)
			return err
		})
		if err != nil {
			return measurement{}, err
		}
		if !locked {
			lock = nil
		}
		return t.init(ctx, warmStore, count, lock)
	}
}

// warm fills a store the first time, and returns the lock file that this wrote.
func (t *tool) warm(store, lockFile string, fill func() error) (files, error) {
	if t.locks[store] == nil {
		if _, err := t.empty(store); err != nil {
			return nil, err
		}
		if err := fill(); err != nil {
			return nil, fmt.Errorf("filling the store: %w", err)
		}
		lock, err := os.ReadFile(filepath.Join(t.firstRoot(), lockFile))
		if err != nil {
			return nil, err
		}
		t.locks[store] = files{lockFile: string(lock)}
	}
	return t.locks[store], nil
}

func (t *tool) firstRoot() string { return t.path("repo", "roots", "0000") }

func (t *tool) init(ctx context.Context, store string, count int, extra files) (m measurement, err error) {
	repo, roots, err := t.checkout(count, extra)
	if err != nil {
		return m, err
	}
	if count == 1 {
		m, err = t.measure(ctx, roots[0], store, "init")
	} else if err = checkHardLinks(t.home); err == nil {
		m, err = t.measure(ctx, repo, store, "init", "-recursive")
	}
	if err != nil {
		return m, err
	}
	if m.wrote, err = t.checkLocks(roots, []string{provider.CurrentPlatform().String()}); err != nil {
		return m, err
	}
	return m, t.checkInstalled(ctx, roots)
}

// checkHardLinks keeps a run from copying a gigabyte into each of many roots.
func checkHardLinks(dir string) error {
	file, link := filepath.Join(dir, "link-test"), filepath.Join(dir, "link-test-2")
	if err := errors.Join(os.WriteFile(file, nil, 0o644), os.Link(file, link), os.Remove(link)); err != nil {
		return fmt.Errorf("the work folder needs a file system with hard links: %w", err)
	}
	return nil
}

// forPlatforms runs "providers COMMAND" for all platforms in a new root.
func (t *tool) forPlatforms(ctx context.Context, store, command string, args ...string) (measurement, error) {
	_, roots, err := t.checkout(1, nil)
	if err != nil {
		return measurement{}, err
	}
	// The real tools insist on this even for a local module.
	if t.name != tfdeps {
		if _, err := t.measure(ctx, roots[0], store, "get"); err != nil {
			return measurement{}, err
		}
	}
	argv := []string{"providers", command}
	for _, p := range platforms() {
		argv = append(argv, "-platform="+p)
	}
	return t.measure(ctx, roots[0], store, append(argv, args...)...)
}

func (t *tool) lockCold(ctx context.Context) (measurement, error) {
	if _, err := t.empty(lockStore); err != nil {
		return measurement{}, err
	}
	return t.lock(ctx)
}

func (t *tool) lock(ctx context.Context) (measurement, error) {
	m, err := t.forPlatforms(ctx, lockStore, "lock")
	if err == nil {
		m.wrote, err = t.checkLocks([]string{t.firstRoot()}, platforms())
	}
	return m, err
}

func (t *tool) mirrorCold(ctx context.Context) (measurement, error) {
	for _, name := range []string{mirrorStore, mirrorDir} {
		if _, err := t.empty(name); err != nil {
			return measurement{}, err
		}
	}
	return t.mirror(ctx)
}

func (t *tool) mirror(ctx context.Context) (measurement, error) {
	m, err := t.forPlatforms(ctx, mirrorStore, "mirror", t.path(mirrorDir))
	if err == nil {
		m.wrote, err = t.checkMirror(ctx, t.path(mirrorDir))
	}
	return m, err
}

// initAfterLock installs from a store that only a lock has filled.
func (t *tool) initAfterLock(ctx context.Context) (measurement, error) {
	const store = "store-locked-only"
	if _, err := t.empty(store); err != nil {
		return measurement{}, err
	}
	_, roots, err := t.checkout(1, nil)
	if err != nil {
		return measurement{}, err
	}
	if _, err := t.measure(ctx, roots[0], store, "lock"); err != nil {
		return measurement{}, err
	}
	m, err := t.measure(ctx, roots[0], store, "init")
	if err != nil {
		return m, err
	}
	return m, t.checkInstalled(ctx, roots)
}

func auditInstalled(count int) func(*tool, context.Context) (measurement, error) {
	return func(t *tool, ctx context.Context) (measurement, error) {
		if _, err := initWarm(count, true)(t, ctx); err != nil {
			return measurement{}, err
		}
		return t.measure(ctx, t.path("repo"), warmStore, "audit", "-recursive")
	}
}

func (t *tool) version(ctx context.Context) (measurement, error) {
	return t.measure(ctx, t.home, coldStore, "version")
}
