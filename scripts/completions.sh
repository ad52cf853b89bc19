#!/bin/sh
# Writes the completion scripts that go into each archive of a release. GoReleaser runs this.
set -eu

mkdir -p completions
for shell in bash zsh fish; do
  # With the flags of the release's own build, the two share their compiled packages.
  go run -trimpath -buildvcs=false ./cmd/tfdeps completion "$shell" >"completions/tfdeps.$shell"
done
