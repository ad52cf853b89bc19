package main

import (
	"strings"
	"testing"
)

func TestShowsTheLock(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"acme/widget 1.3.1 (self-signed", `constraints = "~> 1.2"`, `"h1:`, `"zh:`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
