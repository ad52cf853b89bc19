package funcs

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	textencoding "golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/tfdeps/tfdeps/internal/hclx"
)

// base64Gzip flushes before it closes, since the real tools' results show that mark.
func base64Gzip(s string) (string, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, s)
	err = errors.Join(err, w.Flush(), w.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

func openGzip(encoded string) (io.Reader, error) {
	packed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	return gzip.NewReader(bytes.NewReader(packed))
}

func base64Gunzip(s string) (string, error) {
	r, err := openGzip(s)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(r)
	return string(data), err
}

// gzipCost is that of setting up a compressor or its opposite.
const gzipCost = 64 << 10

// gunzipCost unpacks the data without keeping it, for as long as the budget lasts.
func gunzipCost(b *hclx.Budget, args []cty.Value) float64 {
	r, err := openGzip(textOf(args[0]))
	for err == nil && b.Charge(gzipCost) {
		_, err = io.CopyN(io.Discard, r, gzipCost)
	}
	return 0
}

func namedEncoding(name string) (textencoding.Encoding, error) {
	found, err := ianaindex.IANA.Encoding(name)
	if err != nil || found == nil {
		return nil, fmt.Errorf("%q is not the IANA name of a supported encoding", name)
	}
	return found, nil
}

func textEncodeBase64(s, name string) (string, error) {
	target, err := namedEncoding(name)
	if err != nil {
		return "", err
	}
	data, err := target.NewEncoder().Bytes([]byte(s))
	return base64.StdEncoding.EncodeToString(data), err
}

func textDecodeBase64(s, name string) (string, error) {
	source, err := namedEncoding(name)
	if err != nil {
		return "", err
	}
	data, err := base64.StdEncoding.DecodeString(s)
	if err != nil {
		return "", err
	}
	decoded, err := source.NewDecoder().String(string(data))
	if err != nil || strings.ContainsRune(decoded, utf8.RuneError) {
		return "", fmt.Errorf("the text is not valid in %q", name)
	}
	return decoded, nil
}
