package modules

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/internal/age"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/registry"
)

// admit asks [Rules.Admit] about a version, unless some call has it locked already.
func (c *remote) admit(ctx context.Context, version string) error {
	rules, lock := c.root.opts.Rules, c.root.opts.Lock
	if rules == nil || rules.Admit == nil || c.source.Kind != modaddr.Registry {
		return nil
	}
	if lock != nil {
		source := c.source.Redacted()
		for _, entry := range lock.Calls {
			if entry.Source == source && entry.Version == version {
				return nil
			}
		}
	}
	return rules.Admit(ctx, registry.ModuleAddr(c.source.Module), version)
}

// admitInstalled keeps a release that another tool has installed from entering the lock unasked.
func (c *remote) admitInstalled(ctx context.Context) error {
	if err := c.admit(ctx, c.oldRecord.Version); err != nil {
		return fmt.Errorf("the installed version cannot be locked: %w. Or upgrade, which chooses anew", err)
	}
	return nil
}

// firstAdmitted returns newest, or else the next of the listed versions that fits the
// call and that is admitted.
func (c *remote) firstAdmitted(ctx context.Context, newest string, listed []string) (string, error) {
	var passed age.Passed
	for version := newest; ; {
		err := c.admit(ctx, version)
		if err == nil {
			for _, warning := range passed.Warnings(version) {
				c.root.warn(c.key, "%s", warning)
			}
			return version, nil
		}
		if !passed.Add(err) {
			return "", err
		}
		listed = slices.DeleteFunc(slices.Clone(listed), func(s string) bool { return modaddr.SameVersion(s, version) })
		version, _, err = c.request.constraint.Newest(listed)
		if err != nil {
			return "", passed.Err()
		}
	}
}
