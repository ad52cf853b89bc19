package decode

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// VarFile returns the values that a variables file sets, by name. Its error
// quotes no value, since any may be a secret.
func VarFile(name string, src []byte) (map[string]*Expression, error) {
	d := &decoder{file: &file{name: name}}
	values := map[string]*Expression{}
	d.read(src, func(body hcl.Body) {
		for _, attr := range d.arguments(body) {
			if values[attr.Name] != nil {
				d.failf(attr.Range, "variable %q is set twice in this file; keep one", attr.Name)
			}
			values[attr.Name] = d.keep(attr)
		}
	})
	return values, place.Locate(".", hclx.Discreet(d.err))
}
