package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	upkeepStore = "store-upkeep"
	upkeepRoots = 300
)

// behind makes a repository whose roots call a local and a registry module, and lock
// three small providers one release behind. The store has both releases.
func (t *tool) behind(ctx context.Context) (repo string, err error) {
	var required strings.Builder
	for _, name := range []string{"a", "b", "c"} {
		fmt.Fprintf(&required, "%s = { source = \"%s/upkeep/%s\", version = \"~> 1.0\" }\n", name, host, name)
	}
	config := requiring(required.String())
	main := config + "module \"common\" { source = \"../../modules/common\" }\n" +
		"module \"net\" {\n  source  = \"" + host + "/upkeep/net/any\"\n  version = \"~> 1.0\"\n}\n"
	repo, err = t.empty("repo")
	if err != nil {
		return "", err
	}
	lock, err := t.warm(upkeepStore, lockName, func() error {
		module := registrytest.Module{Addr: host + "/upkeep/net/any", Version: "1.0.0"}
		module.Archive.Files = files{"main.tf": config}
		_, err := t.registry.PublishModule(module)
		errs := []error{err, files{"modules/common/main.tf": config, "roots/0000/main.tf": main}.write(repo)}
		for _, step := range [][2]string{{"1.0.0", "lock"}, {"1.1.0", "upgrade -dry-run"}} {
			for _, name := range []string{"a", "b", "c"} {
				_, err = t.registry.Publish(registrytest.Release{Addr: host + "/upkeep/" + name, Version: step[0]})
				errs = append(errs, err)
			}
			_, err = t.measure(ctx, t.firstRoot(), upkeepStore, strings.Fields(step[1])...)
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return "", err
	}
	errs := []error{files{"modules/common/main.tf": config}.write(repo)}
	for i := range upkeepRoots {
		root := filepath.Join(repo, "roots", fmt.Sprintf("%04d", i))
		own := main + fmt.Sprintf("output \"root\" { value = %d }\n", i)
		errs = append(errs, files{"main.tf": own}.write(root), lock.write(root))
	}
	return repo, errors.Join(errs...)
}

func (t *tool) outdated(ctx context.Context) (measurement, error) {
	repo, err := t.behind(ctx)
	if err != nil {
		return measurement{}, err
	}
	return t.measure(ctx, repo, upkeepStore, "outdated", "-recursive")
}

// upgradeDryRun checks that the run had work to do, by doing that work afterwards.
func (t *tool) upgradeDryRun(ctx context.Context) (measurement, error) {
	repo, err := t.behind(ctx)
	if err != nil {
		return measurement{}, err
	}
	m, err := t.measure(ctx, repo, upkeepStore, "upgrade", "-recursive", "-dry-run")
	if err != nil {
		return m, err
	}
	if _, err := t.measure(ctx, t.firstRoot(), upkeepStore, "upgrade"); err != nil {
		return m, err
	}
	lock, err := os.ReadFile(filepath.Join(t.firstRoot(), lockName))
	if err == nil && strings.Count(string(lock), `"1.1.0"`) != 3 {
		err = errors.New("the upgrade did not move all three providers")
	}
	return m, err
}
