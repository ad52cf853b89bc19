package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// An Index is index.json.
type Index struct {
	Versions map[string]struct{} `json:"versions"`
}

// A Document is VERSION.json.
type Document struct {
	Archives map[string]Listing `json:"archives"`
}

// A Listing is what a document says about one platform.
type Listing struct {
	Hashes hashes.Set `json:"hashes,omitempty"`
	URL    string     `json:"url"`
}

// DocumentName returns the name of a version's document.
func DocumentName(v provider.Version) string { return Lower(v).String() + DocumentSuffix }

// File returns the relative path that the listing names, if it is that kind of URL.
func (l Listing) File() (name string, local bool) {
	u, err := url.Parse(l.URL)
	if err != nil || u.IsAbs() || u.Host != "" || u.Path == "" || u.Path[0] == '/' {
		return "", false
	}
	return u.Path, true
}

// Encode formats as the real tools do: sorted, indented, with no final newline.
func Encode[T any](value T) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // none of this package's types can fail
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// decode parses the JSON that was read from place.
func decode[T any](place string, data []byte) (T, error) {
	var value, zero T
	if err := limits.CheckJSON(data, limits.JSONItems); err != nil {
		return zero, fmt.Errorf("%s: %w; write the mirror again", place, err)
	}
	if err := json.Unmarshal(text.TrimBOM(data), &value); err != nil {
		return zero, fmt.Errorf("%s is not valid: %w; write the mirror again", place, err)
	}
	return value, nil
}

// Index reads the provider's index. One that does not exist has nil Versions.
func (f Folder) Index() (Index, error) { return readJSON[Index](f.Join(IndexName)) }

// Document reads a version's document. One that does not exist is empty.
func (f Folder) Document(v provider.Version) (Document, error) {
	return readJSON[Document](f.Join(DocumentName(v)))
}

// readJSON returns the zero value for a file that does not exist.
func readJSON[T any](path string) (value T, err error) {
	data, err := limits.ReadFile(path, limits.Reply)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	value, err = decode[T](path, data)
	return value, checkout.ConcealLinked(path, err)
}

// Platforms lists the valid platforms that the document names, in order.
func (d Document) Platforms() []provider.Platform {
	var platforms []provider.Platform
	for name := range d.Archives {
		if p, err := provider.ParsePlatform(name); err == nil {
			platforms = append(platforms, p)
		}
	}
	slices.SortFunc(platforms, provider.Platform.Compare)
	return platforms
}

// Lacks reports whether a listing names a file of the mirror that is not there.
func (f Folder) Lacks(l Listing) bool {
	name, local := l.File()
	return local && !f.Has(filepath.FromSlash(name))
}

// Documents lists the versions that have a document.
func (f Folder) Documents() ([]provider.Version, error) {
	files, err := os.ReadDir(f.Path)
	var versions []provider.Version
	for _, file := range files {
		name, _ := strings.CutSuffix(file.Name(), DocumentSuffix)
		if v, err := provider.ParseVersion(name); err == nil && DocumentName(v) == file.Name() {
			versions = append(versions, v)
		}
	}
	return versions, err
}
