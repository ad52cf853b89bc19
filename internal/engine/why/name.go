package why

import (
	"strings"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/provider"
)

// A Name is what a user wrote for a provider or a module. One such as "localhost/acme/widget"
// can be read both ways. A reading that is not possible is zero.
type Name struct {
	Addr   provider.Addr
	Source modaddr.Source
}

// ParseName fails if s is neither a provider's address nor a module's source.
func ParseName(s string, dialect provider.Dialect) (Name, error) {
	var name Name
	addr, addrErr := provider.ParseAddr(s, dialect)
	if addrErr == nil {
		name.Addr = addr
	}
	source, sourceErr := modaddr.Parse(s, dialect)
	if sourceErr == nil {
		name.Source = source
	}
	switch {
	case addrErr == nil || sourceErr == nil:
		return name, nil
	case strings.ContainsAny(s, "@?") || strings.Contains(s, "//"):
		return name, sourceErr // It was meant as a source, and only this error leaves its secrets out.
	}
	return name, addrErr
}

// IsSource reports whether the name can be read as a module's source.
func (n Name) IsSource() bool { return n.Source.Kind != "" }
