package hg_test

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/hg"
)

func TestASilentHgIsStopped(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "hg"), []byte("#!/bin/sh\nexec sleep 60\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	fetcher := hg.New(hg.Options{Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}})
	u := &url.URL{Scheme: "file", Path: "/repository"}
	_, err := fetcher.Fetch(t.Context(), modules.FetchRequest{URL: u, Dir: t.TempDir(), Timeout: 50 * time.Millisecond})
	if !errors.Is(err, proc.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}
