package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	mirroredModules = 50
	mirroredStore   = "store-mirrored"
	moduleMirror    = "module-mirror"
)

// mirroredContent returns the files of one of the mirrored modules. No two modules have the same.
func (t *tool) mirroredContent(i int) files {
	content := files{"README.md": fmt.Sprintf("Module %d\n", i)}
	maps.Copy(content, t.git.tagged[i%moduleRepos])
	return content
}

func mirroredAddr(i int) string { return fmt.Sprintf("%s/bench/m%02d/any", host, i) }

// mirroredRoot makes a new root that calls every mirrored module, with the extra files.
func (t *tool) mirroredRoot(extra files) (string, error) {
	var calls strings.Builder
	for i := range mirroredModules {
		fmt.Fprintf(&calls, "module \"m%02d\" {\n  source = %q\n}\n", i, mirroredAddr(i))
	}
	content := files{"main.tf": calls.String()}
	maps.Copy(content, extra)
	_, _, err := t.checkout(1, content)
	return t.firstRoot(), err
}

// fillModuleMirror publishes the modules, and puts them in a store and in a mirror. It returns the module lock.
func (t *tool) fillModuleMirror(ctx context.Context) (files, error) {
	return t.warm(mirroredStore, moduleLockName, func() error {
		for i := range mirroredModules {
			archive := registrytest.Archive{Files: t.mirroredContent(i)}
			t.registry.MustPublishModule(registrytest.Module{Addr: mirroredAddr(i), Version: "1.0.0", Archive: archive})
		}
		root, err := t.mirroredRoot(nil)
		if err != nil {
			return err
		}
		if _, err := t.measure(ctx, root, mirroredStore, "lock", "-modules"); err != nil {
			return err
		}
		_, err = t.measure(ctx, root, mirroredStore, "mirror", "-modules", t.path(moduleMirror))
		return err
	})
}

func (t *tool) modulesFromStore(ctx context.Context) (measurement, error) {
	return t.getMirrored(ctx, t.env(mirroredStore))
}

func (t *tool) modulesFromMirror(ctx context.Context) (measurement, error) {
	if _, err := t.empty(coldStore); err != nil {
		return measurement{}, err
	}
	return t.getMirrored(ctx, append(t.env(coldStore), "TFDEPS_MODULE_MIRROR="+t.path(moduleMirror)))
}

// getMirrored installs the mirrored modules in a new checkout, and checks their files.
func (t *tool) getMirrored(ctx context.Context, env []string) (m measurement, err error) {
	lock, err := t.fillModuleMirror(ctx)
	if err != nil {
		return m, err
	}
	root, err := t.mirroredRoot(lock)
	if err != nil {
		return m, err
	}
	p, err := t.startProgram(ctx, root, env, []string{t.program, "get"})
	if err != nil {
		return m, err
	}
	if m, err = t.finish(p); err != nil {
		return m, err
	}
	for i := range mirroredModules {
		dir := filepath.Join(root, ".terraform", "modules", fmt.Sprintf("m%02d", i))
		tree, err := readTree(dir, readText)
		if err != nil {
			return m, err
		}
		if err := tree.compare(t.mirroredContent(i), "the release's"); err != nil {
			return m, fmt.Errorf("%s: %w", dir, err)
		}
	}
	return m, nil
}
