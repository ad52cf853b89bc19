package requirements_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/requirements"
)

// TestEveryPlaceIsAnError checks each way out of the package, and the causes of causes.
func TestEveryPlaceIsAnError(t *testing.T) {
	const computedPath = `locals {;p = local.none;};terraform {;backend "local" {;path = local.p;};}`
	for name, test := range map[string]struct {
		files files
		want  []string
	}{
		"root module":  {mainFile("?"), []string{"main.tf:1"}},
		"cycle":        {mainFile(calls(`"./"`)), []string{"main.tf:1"}},
		"source":       {mainFile(`locals {;s = local.none;};` + calls("local.s")), []string{"main.tf:5", "main.tf:2"}},
		"state's path": {mainFile(computedPath), []string{"main.tf:6", "main.tf:2"}},
		"state":        {withState("?"), []string{"terraform.tfstate:0"}},
	} {
		config, err := requirements.Load(t.Context(), test.files.create(t), requirements.Options{})
		if err == nil {
			_, _, err = config.State(requirements.StateOptions{})
		}
		if got := placesIn(err); !slices.Equal(got, test.want) {
			t.Errorf("%s: got the places %q in %v, want %q", name, got, err, test.want)
		}
	}
}

func placesIn(err error) []string {
	e, ok := errors.AsType[*requirements.Error](err)
	if !ok {
		return nil
	}
	return append([]string{fmt.Sprintf("%s:%d", e.File, e.Line)}, placesIn(e.Err)...)
}
