package mirroring

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/mirror"
)

// A Target is where a mirror is written. One of its fields is set.
type Target struct {
	dir         string
	ociTemplate *string
}

// ParseTarget reads a folder, relative to startDir, or "oci://TEMPLATE".
func ParseTarget(startDir, target string) (Target, error) {
	if target == "" {
		return Target{}, errors.New("name the folder to write the mirror to")
	}
	if template, ok := strings.CutPrefix(target, "oci://"); ok {
		return Target{ociTemplate: &template}, nil
	}
	if err := CheckFolder(target); err != nil {
		return Target{}, fmt.Errorf(`%w, or OCI repositories as "oci://HOST/PATH"`, err)
	}
	return Target{dir: fsx.From(startDir, target)}, nil
}

// CheckFolder keeps a URL from being taken for a mirror's folder, and made one.
func CheckFolder(target string) error {
	if scheme, _, isURL := strings.Cut(target, "://"); isURL {
		return fmt.Errorf("a mirror cannot be kept at a URL that starts with %q; name a folder", scheme+"://")
	}
	return nil
}

// send writes packages to the target, with the installer and settings of a plan.
func (e Engine) send(ctx context.Context, target Target, plan *Plan, wants []mirror.Want) (*mirror.Written, error) {
	if target.ociTemplate == nil {
		return mirror.Write(ctx, target.dir, plan.installer, wants)
	}
	client, err := e.Pool.OCI(ctx, plan.Root.Settings)
	if err != nil {
		return nil, err
	}
	published, err := client.Publish(ctx, *target.ociTemplate, plan.installer, wants)
	written := &mirror.Written{}
	for _, p := range published.Packages {
		written.Packages = append(written.Packages, mirror.WrittenPackage{
			Ref:        p.Ref,
			Path:       p.Reference,
			Origin:     p.Origin,
			Signer:     p.Signer,
			Digests:    p.Digests,
			Downloaded: p.Downloaded || p.Listed,
			Unverified: p.Unverified,
			Warnings:   p.Warnings,
			Err:        p.Err,
			Error:      p.Error,
		})
	}
	return written, err
}
