package tfdeps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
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
	j := c.newJob(Inputs{})
	defer j.close()
	return runOne(ctx, j, dir, c.describe)
}

func (c *Client) describe(_ context.Context, r root.Root) (*ConfigResult, error) {
	result := &ConfigResult{
		Dir:      r.Dir,
		Dialect:  r.Dialect,
		Files:    lists.OrEmpty(slices.Concat(r.CLI.Files, r.Team.Files)),
		Warnings: r.Warnings.List(),
	}
	add := func(name, value, origin string) {
		setting := cliconfig.Setting{Name: name, Value: text.Line(value), Origin: text.Line(origin)}
		result.Settings = append(result.Settings, setting)
	}
	add("dialect", r.Dialect.String(), r.DialectOrigin)
	if r.Platform == provider.CurrentPlatform() {
		add("platform", r.Platform.String(), "default")
	} else {
		add("platform", r.Platform.String(), "option")
	}
	if len(r.Team.Platforms) > 0 {
		add("platforms", text.Join(r.Team.Platforms), r.Team.PlatformsFile)
	}
	add("data_dir", r.DataPath(), originOf(c.roots.Env, "TF_DATA_DIR"))
	add("store", cmp.Or(c.wiring.StoreDir(), "none"), c.storeOrigin)
	if place := c.wiring.ModuleMirror; place != "" {
		add("module_mirror", place, c.mirrorOrigin)
	}
	for _, p := range r.Policies {
		add("policy", cmp.Or(strings.Join(p.Rules(), "; "), "no rules"), cmp.Or(p.Name, "option"))
	}
	for _, dir := range r.LocalMirrors {
		add("provider_installation", fmt.Sprintf("%s %s", cliconfig.FilesystemMirror, dir), "default")
	}
	result.Settings = append(result.Settings, r.CLI.Settings()...)
	return result, nil
}

// originOf says where a setting came from that only a variable can change.
func originOf(environ env.List, variable string) string {
	if environ.Get(variable) != "" {
		return variable
	}
	return "default"
}
