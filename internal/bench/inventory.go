package main

import (
	"context"
	"fmt"
	"strings"
)

// inventory runs list or sbom on new checkouts like those of initWarm, which has filled the store.
func inventory(count int, command string) func(*tool, context.Context) (measurement, error) {
	return func(t *tool, ctx context.Context) (measurement, error) {
		repo, _, err := t.checkout(count, t.locks[warmStore])
		if err != nil {
			return measurement{}, err
		}
		// With -verbose, list names every root, as sbom does.
		p, err := t.start(ctx, repo, warmStore, command, "-recursive", "-verbose")
		if err != nil {
			return measurement{}, err
		}
		m, err := t.finish(p)
		if err != nil {
			return m, err
		}
		printed := string(p.output())
		m.wrote = files{"the output": printed}
		for _, release := range t.published {
			hasAddr := strings.Contains(printed, release.Addr.String())
			if !hasAddr || !strings.Contains(printed, release.Version.String()) {
				return m, fmt.Errorf("the output lacks %s %s", release.Addr, release.Version)
			}
		}
		if got, want := strings.Count(printed, "roots/"), count*len(t.published); got < want {
			return m, fmt.Errorf("the output names a root %d times, want at least %d", got, want)
		}
		return m, nil
	}
}
