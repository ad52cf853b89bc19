package main

import (
	"log/slog"
	"os"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/gcs"
	"github.com/tfdeps/tfdeps/modules/hg"
	"github.com/tfdeps/tfdeps/modules/s3"
)

// fetchers returns the module sources that the library leaves to the program that embeds it.
func fetchers(logger *slog.Logger) map[string]modules.Fetcher {
	environ := os.Environ()
	return map[string]modules.Fetcher{
		"s3":  s3.New(s3.Options{Env: environ, Logger: logger}),
		"gcs": gcs.New(gcs.Options{Env: environ, Logger: logger}),
		"hg":  hg.New(hg.Options{Env: environ}),
	}
}
