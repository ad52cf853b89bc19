# How a release is built. docs/installing.md describes the result, and .ci/release checks this file.
version: 2
project_name: tfdeps

env:
  - CGO_ENABLED=0

before:
  hooks:
    - sh scripts/completions.sh

builds:
  - main: ./cmd/tfdeps
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Nothing about the folder, the machine or the clock may reach the binary.
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X main.releaseVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  # scripts/action.sh relies on these names, and on that of the list of checksums.
  - name_template: "tfdeps_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info:
      owner: root
      group: root
      mode: 0755
      mtime: "{{ .CommitDate }}"
    files:
      - src: README.md
        info: &plain_file
          owner: root
          group: root
          mode: 0644
          mtime: "{{ .CommitDate }}"
      - src: completions/*
        info: *plain_file

checksum:
  name_template: "tfdeps_{{ .Version }}_checksums.txt"
  algorithm: sha256

snapshot:
  version_template: "{{ .Version }}-snapshot"

release:
  # A person reads the draft and publishes it.
  draft: true
  prerelease: auto
