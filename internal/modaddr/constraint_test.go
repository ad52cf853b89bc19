package modaddr

import (
	"errors"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func TestNewest(t *testing.T) {
	listed := []string{"0.1.0", "1.0.0+b", "1.0.0+a", "v1.2", "2.0.0", "3.0.0-rc1", "junk"}
	for _, c := range []struct {
		constraint, terraform, tofu string
		exact                       bool
	}{
		{"", "2.0.0", "2.0.0", false},
		{"~> 1", "2.0.0", "2.0.0", false},
		{"~> 1.0", "1.2.0", "1.2.0", false},
		{">=   v1, != 2", "1.2.0", "1.2.0", false},
		{"= 1.0.0", "1.0.0+b", "1.0.0+b", true},
		{"1.0.0+a", "1.0.0+a", "1.0.0+a", true},
		{"= 1.0.0+b", "1.0.0+b", "1.0.0+b", true},
		{"1.0.0+c", "", "", true},
		{"3.0.0-rc1", "3.0.0-rc1", "3.0.0-rc1", true},
		{" =3.0-rc1", "3.0.0-rc1", "3.0.0-rc1", true},
		{"v3.0.0-rc1", "", "3.0.0-rc1", true},
		{"= 3.0.0-rc1", "", "", true},
		{">= 3.0.0-rc1", "", "", false},
	} {
		for dialect, want := range map[provider.Dialect]string{provider.Terraform: c.terraform, provider.Tofu: c.tofu} {
			parsed, err := ParseConstraint(c.constraint, dialect)
			if err != nil {
				t.Fatal(err)
			}
			got, invalid, err := parsed.Newest(listed)
			isConflict := errors.As(err, new(*Conflict))
			if got != want || isConflict != (want == "") || len(invalid) != 1 || parsed.Exact != c.exact {
				t.Errorf("%s, %q: got %q, %q, %v, exact %t; want %q",
					dialect, c.constraint, got, invalid, err, parsed.Exact, want)
			}
		}
	}
}
