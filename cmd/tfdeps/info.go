package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"text/tabwriter"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

func configCommand() command {
	return command{
		name:    "config",
		summary: "Show the settings in effect, and where each comes from",
		help: `
Lists the dialect, the store, the policies and the CLI configuration that apply
to the root module, each with its file and line or its variable. It never shows
a token.`,
		setup: func(a *app, f *flag.FlagSet) action {
			a.policyFlag(f)
			return func(ctx context.Context, _ []string) error {
				client, err := a.client()
				if err != nil {
					return err
				}
				result, err := client.Config(ctx, a.chdir)
				if err != nil {
					return err
				}
				return show(a, result, result.Warnings, func(w io.Writer) {
					table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
					for _, s := range result.Settings {
						fmt.Fprintf(table, "%s\t%s  (%s)\n", s.Name, text.Line(s.Value), text.Line(s.Origin))
					}
					for _, file := range result.Files {
						fmt.Fprintf(table, "file read\t%s\n", text.Line(file))
					}
					_ = table.Flush()
				})
			}
		},
	}
}

type hashReport struct {
	Path string `json:"path"`
	provider.Digests
}

func hashCommand() command {
	return command{
		name:    "hash",
		args:    "PATH",
		summary: "Print the h1 and zh hashes of a package",
		help: `
Prints the h1 hash of a folder, or the h1 and zh hashes of a zip, as a lock file
records them. If a zip has directory entries, its own h1, which mirror indexes
list, differs from that of its files, and is printed too.`,
		setup: func(a *app, _ *flag.FlagSet) action {
			return func(ctx context.Context, args []string) error {
				if len(args) != 1 || args[0] == "" {
					return usageError{"hash", errors.New("name one folder or zip file")}
				}
				d, err := install.HashPackage(ctx, a.path(args[0]))
				if err != nil {
					return err
				}
				return show(a, hashReport{args[0], d}, nil, func(w io.Writer) {
					for _, h := range hashes.NewSet(d.H1, d.ZH) {
						fmt.Fprintln(w, h)
					}
					if d.ZipH1 != "" && d.ZipH1 != d.H1 {
						fmt.Fprintf(w, "%s (of the zip's entries, as a mirror index lists it)\n", d.ZipH1)
					}
				})
			}
		},
	}
}

type versionReport struct {
	Version  string            `json:"version"`
	Go       string            `json:"go"`
	Platform provider.Platform `json:"platform"`
}

func versionCommand() command {
	return command{
		name:    "version",
		summary: "Show the version of tfdeps",
		help:    "Prints the version of this build, the Go release that built it, and its platform.",
		setup: func(a *app, _ *flag.FlagSet) action {
			return func(context.Context, []string) error {
				v := versionReport{Version: buildVersion(), Go: runtime.Version(), Platform: provider.CurrentPlatform()}
				return show(a, v, nil, func(w io.Writer) {
					fmt.Fprintf(w, "tfdeps %s on %s, built with %s\n", v.Version, v.Platform, v.Go)
				})
			}
		},
	}
}

// releaseVersion is set by the linker in the build of a release, as .goreleaser.yaml says.
var releaseVersion string

// buildVersion returns the version of this program.
func buildVersion() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
