package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/lockfile"
)

const before = `provider "registry.terraform.io/acme/gadget" {
  version = "2.0.0" # held back on purpose
}

provider "registry.terraform.io/acme/widget" {
  version = "1.0.0"
  hashes = [
    "h1:6E3NlPgUs+EPAeL/XcsjTRXqQH1kwTmaW8wI8kdv7LM=",
  ]
}
`

func TestMovesOneEntry(t *testing.T) {
	path := filepath.Join(t.TempDir(), lockfile.Name)
	if err := os.WriteFile(path, []byte(before), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := move(path, "acme/widget", "acme/gadget"); err == nil {
		t.Error("an entry was overwritten")
	}
	if err := move(path, "acme/widget", "tf.example.com/acme/widget"); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(path)
	want := strings.Replace(before, "registry.terraform.io/acme/widget", "tf.example.com/acme/widget", 1)
	if err != nil || string(got) != want {
		t.Errorf("got %v and:\n%s\nwant:\n%s", err, got, want)
	}
}
