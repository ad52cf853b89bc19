// Updatelock reads a provider lock on standard input, moves one provider to the newest
// version that a constraint allows, and prints the new lock.
//
//	updatelock hashicorp/aws '~> 6.0' < .terraform.lock.hcl
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: updatelock PROVIDER CONSTRAINTS < LOCK")
	}
	old, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	updated, err := update(context.Background(), tfdeps.Options{}, old, os.Args[1], os.Args[2])
	if err != nil {
		log.Fatalf("%s: %v", tfdeps.ErrorCode(err), err)
	}
	if _, err := os.Stdout.Write(updated); err != nil {
		log.Fatal(err)
	}
}

func update(ctx context.Context, opts tfdeps.Options, lock []byte, address, constraints string) ([]byte, error) {
	client, err := tfdeps.New(opts)
	if err != nil {
		return nil, err
	}
	result, err := client.UpdateLock(ctx, lock, address, tfdeps.UpdateLockOptions{
		Constraints: constraints,
		Platforms:   []provider.Platform{{OS: "darwin", Arch: "arm64"}, {OS: "linux", Arch: "amd64"}},
	})
	if err != nil {
		return nil, err
	}
	return result.Content, nil
}
