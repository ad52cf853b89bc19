package provider

import "fmt"

// A Dialect says which tool's rules to follow where they differ. The zero value
// behaves as [Terraform].
type Dialect string

// The dialects.
const (
	Terraform Dialect = "terraform"
	Tofu      Dialect = "tofu"
)

// ParseDialect accepts "terraform" and "tofu".
func ParseDialect(s string) (Dialect, error) {
	if d := Dialect(s); d == Terraform || d == Tofu {
		return d, nil
	}
	return "", fmt.Errorf("unknown dialect %q: use \"terraform\" or \"tofu\"", s)
}

// String returns the name of the tool's command.
func (d Dialect) String() string {
	if d == "" {
		return string(Terraform)
	}
	return string(d)
}

// DefaultHost returns the registry that an address without a host means.
func (d Dialect) DefaultHost() Host {
	if d == Tofu {
		return "registry.opentofu.org"
	}
	return "registry.terraform.io"
}
