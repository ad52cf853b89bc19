package trust

import (
	"context"

	"github.com/tfdeps/tfdeps/provider"
)

// A WrappedSource is a source inside an embedder's wrapper. An installer uses these
// methods to show the wrapper store hits, and to keep its packages apart in the store.
type WrappedSource interface {
	// Offer is Package. It also reports whether the package may be another than the
	// one that the source's Origin has.
	Offer(ctx context.Context, ref provider.Ref) (pkg *provider.Package, rerouted bool, err error)
	// ShowStored shows the wrapper a package that needs no request. An error refuses it.
	ShowStored(ctx context.Context, ref provider.Ref, evidence provider.Evidence) error
}
