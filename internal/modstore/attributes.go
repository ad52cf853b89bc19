package modstore

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"unicode/utf16"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// This file is about what git does to a file as it writes it, if a .gitattributes asks.

// mayHaveAttribute reports whether a .gitattributes above a file mentions an attribute.
func (t *Tree) mayHaveAttribute(name, attribute string) bool {
	for name != "." {
		name = path.Dir(name)
		rules, _ := t.content(path.Join(name, ".gitattributes"))
		if bytes.Contains(rules, []byte(attribute)) {
			return true
		}
	}
	return false
}

// content returns the bytes of a regular file, unless it is missing or large.
func (t *Tree) content(name string) ([]byte, bool) {
	if e, found := t.find(name); !found || !e.mode.IsRegular() {
		return nil, false
	}
	data, err := limits.ReadFile(t.path(name), limits.ConfigFile)
	return data, err == nil
}

// maxPointer is more bytes than a Git LFS pointer has.
const maxPointer = 200

var lfsPointer = lazyregexp.New(
	`^version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize \d+\r?\n$`)

// pointee returns the SHA-256 that a Git LFS pointer names, or nil if data is no pointer.
func pointee(data []byte) *[sha256.Size]byte {
	match := lfsPointer.FindSubmatch(data)
	if match == nil {
		return nil
	}
	var sum [sha256.Size]byte
	_, _ = hex.Decode(sum[:], match[1]) // The pattern admits only hexadecimal digits.
	return &sum
}

// LFSPointers notes the files that Git LFS would have replaced, and returns the hash
// that the tree would then have. A pointer holds all that the hash needs: the file's SHA-256.
func (t *Tree) LFSPointers() ([]Note, hashes.Hash) {
	var notes []Note
	entries := slices.Clone(t.entries)
	for i, e := range entries {
		if e.pointee != nil && t.mayHaveAttribute(e.name, "filter=lfs") {
			notes = append(notes, Note{Name: e.name, Kind: LFSPointer})
			entries[i].sum = *e.pointee
		}
	}
	if len(notes) == 0 {
		return nil, t.Hash
	}
	return notes, hashOf(entries)
}

// isConverted reports whether git could have written t's file e for the original's file want.
func (t *Tree) isConverted(e entry, original *Tree, want entry) bool {
	isPointer := e.pointee != nil && *e.pointee == want.sum
	isPointee := want.pointee != nil && *want.pointee == e.sum
	if isPointer || isPointee {
		return original.mayHaveAttribute(e.name, "filter=lfs")
	}
	written, isFile := t.content(e.name)
	committed, wasFile := original.content(e.name)
	if !isFile || !wasFile {
		return false
	}
	forms := [][]byte{committed}
	if original.mayHaveAttribute(e.name, "ident") {
		blob := append(fmt.Appendf(nil, "blob %d\x00", len(committed)), committed...)
		forms = append(forms,
			identKeyword.ReplaceAllLiteral(committed, fmt.Appendf(nil, "$Id: %x $", sha1.Sum(blob))),
			identKeyword.ReplaceAllLiteral(committed, fmt.Appendf(nil, "$Id: %x $", sha256.Sum256(blob))))
	}
	readings := [][]byte{written}
	if original.mayHaveAttribute(e.name, "working-tree-encoding") {
		readings = append(readings, fromUTF16(written, binary.LittleEndian), fromUTF16(written, binary.BigEndian))
	}
	for _, form := range forms {
		for _, reading := range readings {
			if bytes.Equal(withLF(reading), form) || bytes.Equal(reading, form) || bytes.Equal(reading, withCRLF(form)) {
				return true
			}
		}
	}
	return false
}

// identKeyword matches what the attribute "ident" replaces with the ID of the file's content.
var identKeyword = lazyregexp.New(`\$Id(?:: ?[^$\s]* ?)?\$`)

func withLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

func withCRLF(data []byte) []byte {
	return bytes.ReplaceAll(withLF(data), []byte("\n"), []byte("\r\n"))
}

// fromUTF16 returns data as UTF-8 with no byte order mark, or unchanged if its length is odd.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	if len(data)%2 != 0 {
		return data
	}
	var units []uint16
	for pair := range slices.Chunk(data, 2) {
		units = append(units, order.Uint16(pair))
	}
	return bytes.TrimPrefix([]byte(string(utf16.Decode(units))), []byte("\ufeff"))
}
