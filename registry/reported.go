package registry

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// parseReported reads the "packages" of a reply: unsigned hashes for every
// platform. It also returns the size that they give the archive of platform own.
func parseReported(
	raw json.RawMessage, own provider.Platform, checksum hashes.Hash,
) (map[provider.Platform]hashes.Set, int64, error) {
	if len(raw) == 0 {
		return nil, 0, nil
	}
	var packages map[string]struct {
		Hashes hashes.Set `json:"hashes"`
		Size   int64      `json:"package_size"`
	}
	if err := json.Unmarshal(raw, &packages); err != nil {
		return nil, 0, fmt.Errorf("malformed JSON: %s", text.Line(err.Error()))
	} else if len(packages) == 0 {
		return nil, 0, nil
	}
	reported := make(map[provider.Platform]hashes.Set, len(packages))
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		platform, err := provider.ParsePlatform(name)
		if err != nil {
			return nil, 0, err
		}
		listed := packages[name].Hashes
		if i := slices.IndexFunc(listed, malformed); i >= 0 {
			return nil, 0, fmt.Errorf("%s has the invalid hash %.100q", platform, listed[i])
		}
		reported[platform] = hashes.NewSet(listed...)
	}
	switch entry, ok := packages[own.String()]; {
	case !ok:
		return nil, 0, fmt.Errorf("%s is missing", own)
	case entry.Size <= 0:
		return nil, 0, fmt.Errorf("%s has no positive package_size", own)
	case !slices.Equal(entry.Hashes.Only(hashes.ZH), hashes.Set{checksum}):
		return nil, 0, fmt.Errorf("%s has the zh hashes %.100q, but the shasum is %s",
			own, entry.Hashes.Only(hashes.ZH), checksum.Digest())
	default:
		return reported, entry.Size, nil
	}
}

func malformed(h hashes.Hash) bool {
	return h.Scheme() == "" || strings.ContainsFunc(string(h), text.Unsafe)
}

// A sizedBody fails unless the archive has the size that "packages" gave.
type sizedBody struct {
	io.ReadCloser
	url        *url.URL
	want, read int64
}

func (b *sizedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	tooLong := b.read > b.want
	tooShort := err == io.EOF && b.read < b.want
	if tooLong || tooShort {
		return 0, fmt.Errorf("%s is %w: its size is not the %d bytes that the registry's reply gives; "+
			"tell whoever runs the registry",
			text.URL(b.url), provider.ErrUntrusted, b.want)
	}
	return n, err
}
