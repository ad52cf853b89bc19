// Verifier installs the providers of the working directory with a check of its
// own, which refuses recalled archives even if they are locked, stored or installed.
//
//	verifier zh:0123... zh:4567...
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
)

func main() {
	client, err := tfdeps.New(tfdeps.Options{WrapVerifier: refuse(os.Args[1:])})
	if err == nil {
		_, err = client.Init(context.Background(), ".", tfdeps.InitOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
}

// refuse adds a recall to the default verifier, which follows each root's dialect.
func refuse(archives []string) func(provider.Verifier) provider.Verifier {
	return func(next provider.Verifier) provider.Verifier { return recall{next: next, archives: archives} }
}

// A recall refuses some archives, by their zh hashes.
type recall struct {
	next     provider.Verifier
	archives []string
}

func (r recall) Verify(ctx context.Context, ref provider.Ref, evidence provider.Evidence) (*provider.Verdict, error) {
	verdict, err := r.next.Verify(ctx, ref, evidence)
	switch {
	case err != nil:
		return nil, err
	case verdict.Archive == "":
		return nil, fmt.Errorf("%w: nothing says which archive %s is", provider.ErrUntrusted, ref)
	case slices.Contains(r.archives, string(verdict.Archive)):
		return nil, fmt.Errorf("%w: %s was recalled; choose another version", provider.ErrUntrusted, ref)
	}
	return verdict, nil
}
