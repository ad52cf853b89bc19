package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"

	"github.com/mattn/go-isatty"

	"github.com/tfdeps/tfdeps"
)

func schemaCommand() command {
	const name = "providers schema"
	return command{
		name:     name,
		realName: name,
		summary:  "Print the providers' schemas, with no init or backend",
		help: `
With -json, which is required, prints what the real tool's "providers schema
-json" does. It needs no init, backend or cloud credentials, and writes nothing in
the root module. The real tool runs each provider once, and the store keeps the
answer. That tool is the one that TFDEPS_TERRAFORM or TFDEPS_TOFU names, or else
the one on the PATH.`,
		setup: func(a *app, f *flag.FlagSet) action {
			var opts tfdeps.SchemasOptions
			f.StringVar(&opts.StateFile, "state", "", "Read the state in `FILE` in place of the local one.")
			inputFlags(f, &opts.Inputs)
			a.offlineFlag(f)
			a.policyFlag(f)
			return func(ctx context.Context, _ []string) error {
				if !a.json {
					return usageError{name, errors.New("add -json, since schemas have no other form")}
				}
				client, err := a.client()
				if err != nil {
					return err
				}
				result, err := client.Schemas(ctx, a.chdir, a.schemaOutput(), opts)
				if err != nil {
					return err
				}
				a.warn("", result.Warnings)
				return nil
			}
		},
	}
}

// schemaOutput passes the real tool's bytes on unchanged, except to a terminal,
// which would act on control characters in a provider's descriptions.
func (a *app) schemaOutput() io.Writer {
	file, isFile := a.rawStdout.(*os.File)
	if isFile && isatty.IsTerminal(file.Fd()) {
		return a.stdout
	}
	return a.rawStdout
}
