package main

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// host is that of every address, so that both dialects write the same lock.
const host = "registry.example.com"

// A build is a provider as conda-forge has it.
type build struct {
	name, version string
	// strip removes symbols, as the publisher's own releases do. The small builds
	// are packed as they come: their section tables are ones that strip refuses.
	strip bool
}

func builds(small bool) []build {
	all := []build{
		{name: "archive", version: "2.8.0"},
		{name: "null", version: "3.3.0"},
		{name: "random", version: "3.9.0"},
	}
	if small {
		return all
	}
	return append(all, build{name: "aws", version: "6.46.0", strip: true})
}

func (b build) executable() string { return "terraform-provider-" + b.name + "_v" + b.version }

// platforms returns this machine's platform and three others.
func platforms() []string {
	current := provider.CurrentPlatform().String()
	known := []string{"linux_amd64", "darwin_arm64", "windows_amd64", "linux_arm64"}
	others := slices.DeleteFunc(known, func(p string) bool { return p == current })
	return append([]string{current}, others[:3]...)
}

// hashesFile holds the h1 of each platform's archive in a folder of packed ones.
const hashesFile = "h1.json"

// releases returns the providers' releases, and packs those that are not yet in
// the work folder.
func releases(ctx context.Context, opts options) ([]registrytest.Release, error) {
	var all []registrytest.Release
	for _, b := range builds(opts.small) {
		dir := filepath.Join(opts.work, "packed", b.name+"_"+b.version)
		if _, err := os.Stat(dir); err != nil {
			if err := b.packInto(ctx, opts, dir); err != nil {
				return nil, fmt.Errorf("packing %s: %w", b.name, err)
			}
		}
		var h1 map[string]hashes.Hash
		if err := readJSON(filepath.Join(dir, hashesFile), &h1); err != nil {
			return nil, fmt.Errorf("%w; delete %s to pack it again", err, dir)
		}
		release := registrytest.Release{
			Addr:     host + "/hashicorp/" + b.name,
			Version:  b.version,
			Manifest: true,
			Archives: map[string]registrytest.Archive{},
		}
		for _, p := range platforms() {
			release.Archives[p] = registrytest.Archive{Path: filepath.Join(dir, p+".zip"), H1: h1[p]}
		}
		all = append(all, release)
	}
	return all, nil
}

// locate returns the provider's binary. With no prefix given, it installs it.
func (b build) locate(ctx context.Context, opts options) (string, error) {
	prefix := opts.prefix
	if prefix == "" {
		prefix = filepath.Join(opts.work, "conda", b.name)
		log.Printf("installing terraform-provider-%s from conda-forge", b.name)
		spec := "terraform-provider-" + b.name + "=" + b.version
		cmd := exec.CommandContext(ctx, "micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", spec)
		if _, err := output(cmd); err != nil {
			return "", fmt.Errorf("%w; install micromamba, or name a prefix with -providers", err)
		}
	}
	releaseDir := filepath.Join(prefix, "plugins", "registry.terraform.io", "hashicorp", b.name, b.version)
	path := filepath.Join(releaseDir, provider.CurrentPlatform().String(), b.executable())
	_, err := os.Stat(path)
	return path, err
}

func (b build) packInto(ctx context.Context, opts options, dir string) (err error) {
	executable, err := b.locate(ctx, opts)
	if err != nil {
		return err
	}
	log.Printf("packing %s %s", b.name, b.version)
	stage, err := os.MkdirTemp(opts.work, "pack-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	if b.strip {
		stripped := filepath.Join(stage, b.executable())
		if _, err := output(exec.CommandContext(ctx, "strip", "-o", stripped, executable)); err != nil {
			return err
		}
		executable = stripped
	}
	packed := filepath.Join(stage, "packed")
	if err := errors.Join(pack(executable, packed), os.MkdirAll(filepath.Dir(dir), 0o755)); err != nil {
		return err
	}
	return os.Rename(packed, dir)
}

// pack writes an archive of the executable for each platform into dir. It
// compresses only once: each archive has that stream and then one more block
// with the platform's name, so that no two have the same content.
func pack(executable, dir string) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	stream, err := os.CreateTemp(dir, "deflate-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stream.Close(), os.Remove(stream.Name())) }()
	d, err := deflate(executable, stream)
	if err != nil {
		return err
	}
	h1 := map[string]hashes.Hash{}
	for _, p := range platforms() {
		if h1[p], err = d.writeArchive(filepath.Join(dir, p+".zip"), filepath.Base(executable), p); err != nil {
			return err
		}
	}
	return writeJSON(filepath.Join(dir, hashesFile), h1)
}

// A deflated file is a stream that lacks its final block, with the state of the
// sums of what it inflates to.
type deflated struct {
	stream           io.ReaderAt
	size, compressed int64
	crc              uint32
	sha              hash.Cloner
}

func deflate(path string, stream *os.File) (*deflated, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	w, err := flate.NewWriter(stream, flate.DefaultCompression)
	if err != nil {
		return nil, err
	}
	crc, sha := crc32.NewIEEE(), sha256.New()
	size, err := io.Copy(io.MultiWriter(w, crc, sha), in)
	// Flush ends on a byte boundary and, unlike Close, leaves the stream open.
	if err := errors.Join(err, w.Flush()); err != nil {
		return nil, err
	}
	compressed, err := stream.Seek(0, io.SeekCurrent)
	return &deflated{stream, size, compressed, crc.Sum32(), sha.(hash.Cloner)}, err
}

func (d *deflated) writeArchive(path, name, platform string) (hashes.Hash, error) {
	if strings.HasPrefix(platform, "windows_") {
		name += ".exe"
	}
	tail := []byte("\n" + platform + "\n")
	// The final block is a stored one: a header, the length, its complement, the bytes.
	block := binary.LittleEndian.AppendUint16([]byte{1}, uint16(len(tail)))
	block = append(binary.LittleEndian.AppendUint16(block, ^uint16(len(tail))), tail...)
	header := &zip.FileHeader{
		Name:               name,
		Method:             zip.Deflate,
		ReaderVersion:      20,
		CRC32:              crc32.Update(d.crc, crc32.IEEETable, tail),
		CompressedSize64:   uint64(d.compressed) + uint64(len(block)),
		UncompressedSize64: uint64(d.size) + uint64(len(tail)),
	}
	header.SetMode(0o755)
	content := io.MultiReader(io.NewSectionReader(d.stream, 0, d.compressed), bytes.NewReader(block))
	if err := writeZip(path, header, content); err != nil {
		return "", err
	}
	sha, err := d.sha.Clone()
	if err != nil {
		return "", err
	}
	sha.Write(tail)
	h1 := sha256.Sum256(fmt.Appendf(nil, "%x  %s\n", sha.Sum(nil), name))
	return hashes.Hash("h1:" + base64.StdEncoding.EncodeToString(h1[:])), nil
}

func writeZip(path string, header *zip.FileHeader, compressed io.Reader) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	z := zip.NewWriter(f)
	w, err := z.CreateRaw(header)
	if err == nil {
		_, err = io.Copy(w, compressed)
	}
	return errors.Join(err, z.Close(), f.Close())
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
