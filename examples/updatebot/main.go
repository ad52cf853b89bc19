// Updatebot upgrades the first outdated provider of the root module in the working
// directory, for four platforms, and prints a comment for the pull request. The
// root module must be in a git checkout.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
)

var platforms = []provider.Platform{
	{OS: "darwin", Arch: "arm64"},
	{OS: "linux", Arch: "amd64"},
	{OS: "linux", Arch: "arm64"},
	{OS: "windows", Arch: "amd64"},
}

func main() {
	client, err := tfdeps.New(tfdeps.Options{})
	if err != nil {
		log.Fatal(err)
	}
	comment, err := update(context.Background(), client, ".")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(comment)
}

// update returns "" if the constraints allow nothing newer.
func update(ctx context.Context, client *tfdeps.Client, dir string) (comment string, err error) {
	outdated, err := client.Outdated(ctx, dir, tfdeps.OutdatedOptions{})
	if err != nil {
		return "", err
	}
	for _, p := range outdated.Providers {
		if p.Err != nil {
			return "", p.Err
		}
		if p.Allowed.Compare(p.Locked) <= 0 {
			continue
		}
		opts := tfdeps.LockOptions{UpgradeOnly: []string{p.Addr.String()}, Platforms: platforms}
		_, err := client.Lock(ctx, dir, opts)
		if err != nil {
			return "", err
		}
		diff, err := client.DiffGit(ctx, "HEAD", dir, tfdeps.DiffOptions{Verify: true})
		if err != nil {
			return "", err
		}
		return diff.Markdown(), nil
	}
	return "", nil
}
