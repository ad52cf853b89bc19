package hashes_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfdeps/tfdeps/hashes"
)

func ExampleDir() {
	h1, err := hashes.Dir(context.Background(), "testdata/package")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(h1)
	// Output: h1:3ulLoC6oDFNUye1H3MkZcAm1EedCMCtW/WW9vjFBjx0=
}

func ExampleSet() {
	locked := hashes.NewSet("zh:0a1b", "h1:6E3N").With("h1:1jJp", "zh:0a1b")
	fmt.Println(locked)
	fmt.Println(locked.Only(hashes.H1))
	fmt.Println(locked.ContainsAny("h1:other", "zh:0a1b"))
	// Output:
	// [h1:1jJp h1:6E3N zh:0a1b]
	// [h1:1jJp h1:6E3N]
	// true
}
