// Updatebot takes every root module in and below the working directory to the newest
// minor releases of its providers and modules, and prints the pull request's description.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/tfdeps/tfdeps"
)

func main() {
	client, err := tfdeps.New(tfdeps.Options{})
	if err != nil {
		log.Fatal(err)
	}
	description, err := update(context.Background(), client)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(description)
}

// update returns "" if no file has changed.
func update(ctx context.Context, client *tfdeps.Client) (description string, err error) {
	result, err := client.Upgrade(ctx, []string{"./..."}, tfdeps.UpgradeOptions{To: tfdeps.ReachMinor})
	if err != nil || len(result.Files) == 0 {
		return "", err
	}
	return result.Markdown(), nil
}
