package tfdeps

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// A ConfigResult lists the settings that are in effect for a root module.
type ConfigResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	// Files are the CLI configuration and .tfdeps.hcl files that were read.
	Files    []string            `json:"files"`
	Settings []cliconfig.Setting `json:"settings"`
	Warnings []string            `json:"warnings,omitempty"`
}

// Config returns the settings for the root module in dir, and where each came
// from. It shows no secret, and makes no request.
func (c *Client) Config(ctx context.Context, dir string) (*ConfigResult, error) {
	return runOne(ctx, c, dir, func(_ context.Context, r *root) (*ConfigResult, error) {
		result := &ConfigResult{Dir: r.dir, Dialect: r.dialect, Files: []string{}, Warnings: r.warnings}
		result.Files = append(append(result.Files, r.cli.Files...), r.project.Files...)
		add := func(name, value, origin string) {
			result.Settings = append(result.Settings, cliconfig.Setting{Name: name, Value: text.Line(value), Origin: text.Line(origin)})
		}
		add("dialect", r.dialect.String(), r.dialectOrigin)
		add("platform", r.opts.Platform.String(), r.platformOrigin())
		if len(r.project.Platforms) > 0 {
			add("platforms", text.Join(r.project.Platforms), r.project.PlatformsFile)
		}
		add("data_dir", r.path(r.dataDir), r.variableOrDefault("TF_DATA_DIR"))
		add("store", cmp.Or(r.opts.CacheDir, "none"), r.storeOrigin)
		for _, p := range r.policies {
			add("policy", describePolicy(p), cmp.Or(p.Name, "option"))
		}
		for _, dir := range r.localMirrors() {
			add("provider_installation", fmt.Sprintf("%s %s", cliconfig.FilesystemMirror, dir), "default")
		}
		result.Settings = append(result.Settings, r.cli.Settings()...)
		return result, nil
	})
}

func (c *Client) variableOrDefault(name string) string {
	if c.env.Get(name) != "" {
		return name
	}
	return "default"
}

func (c *Client) platformOrigin() string {
	if c.opts.Platform != provider.CurrentPlatform() {
		return "option"
	}
	return "default"
}

func describePolicy(p verify.Policy) string {
	var rules []string
	if p.Allow != nil {
		rules = append(rules, fmt.Sprintf("allow [%s]", text.Join(p.Allow)))
	}
	if p.MinTier != "" {
		rules = append(rules, "min_tier "+string(p.MinTier))
	}
	for _, pin := range p.Pins {
		rules = append(rules, fmt.Sprintf("pin %s to [%s]", pin.Pattern, strings.Join(pin.Fingerprints, ", ")))
	}
	if p.DenyUnsigned {
		rules = append(rules, "no unsigned packages")
	}
	if p.DenyDevOverrides {
		rules = append(rules, "no dev_overrides")
	}
	return cmp.Or(strings.Join(rules, "; "), "no rules")
}
