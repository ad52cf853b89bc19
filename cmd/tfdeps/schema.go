package main

import (
	"context"
	"errors"
	"flag"
)

func schemaCommand() command {
	return command{
		name:     "providers schema",
		realName: "providers schema",
		summary:  "Print the providers' schemas",
		setup: func(*app, *flag.FlagSet) action {
			return func(context.Context, []string) error {
				return errors.New(`tfdeps runs no provider, so it cannot print schemas; ` +
					`run "terraform providers schema" or "tofu providers schema"`)
			}
		},
	}
}
