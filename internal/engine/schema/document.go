package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/provider"
)

// The real tools print one line, of this form:
//
//	{"format_version":"1.0","provider_schemas":{"ADDRESS":{...},"ADDRESS":{...}}}
//
// Each "ADDRESS":{...} is a member. The opening is all before the first one.
var opening = lazyregexp.New(`^\{"format_version":"[0-9.]+","provider_schemas":\{`)

const (
	closing = "}}\n"
	// noProviders is the whole document for a root that needs none.
	noProviders = `{"format_version":"1.0"}` + "\n"
)

// split returns a document's opening and its members. Both are nil if it has another form.
func split(document []byte) (start, members []byte) {
	start = opening.Find(document)
	members, closed := bytes.CutSuffix(document[len(start):], []byte(closing))
	if start == nil || !closed {
		return nil, nil
	}
	return start, members
}

// findDocument returns the line of the tool's output that describes addr alone. A
// version manager or another wrapper may have printed lines of its own.
func findDocument(output []byte, addr provider.Addr) ([]byte, error) {
	for line := range bytes.Lines(output) {
		document := append(bytes.TrimRight(line, "\r\n"), '\n')
		_, members := split(document)
		if members != nil && describesOnly(members, addr) {
			return document, nil
		}
	}
	return nil, errors.New(`its output is not in a form that tfdeps knows; run its own "providers schema -json"`)
}

func describesOnly(members []byte, addr provider.Addr) bool {
	schema, named := bytes.CutPrefix(members, []byte(`"`+addr.String()+`":`))
	return named && json.Valid(schema)
}

// writeJoined writes one document with the members of all the answers. It copies
// their bytes, and parses none of them.
func writeJoined(w io.Writer, answers []answer) error {
	if len(answers) == 0 {
		_, err := io.WriteString(w, noProviders)
		return err
	}
	var parts [][]byte
	for i, a := range answers {
		before, members := split(a.document)
		if i > 0 {
			before = []byte(",")
		}
		parts = append(parts, before, members)
	}
	for _, part := range append(parts, []byte(closing)) {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
