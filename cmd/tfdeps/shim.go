package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/tool"
)

func shimCommand() command {
	return command{
		name:    "shim",
		args:    "DIR [NAME...]",
		summary: "Make links named terraform and tofu that run tfdeps",
		help: `
Makes links to tfdeps in DIR, named terraform and tofu, or by the names given,
such as terraform1.9.0. Put DIR first on the PATH, and every caller of those
tools gets the stand-in. It never replaces a file that is not tfdeps.`,
		setup: func(a *app, _ *flag.FlagSet) action {
			return func(ctx context.Context, args []string) error {
				if len(args) == 0 || args[0] == "" {
					return usageError{"shim", errors.New("name the folder for the links")}
				}
				dir, names := a.path(args[0]), args[1:]
				if len(names) == 0 {
					names = []string{"terraform", "tofu"}
				}
				links, err := tool.MakeLinks(ctx, dir, names)
				if err != nil {
					return err
				}
				document := struct {
					Links []string `json:"links"`
				}{links}
				return show(a, document, nil, func(w io.Writer) {
					for _, link := range links {
						fmt.Fprintf(w, "Made %s\n", text.Line(link))
					}
					fmt.Fprintf(w, "Put %s on the PATH, before the real tools.\n", text.Line(dir))
				})
			}
		},
	}
}
