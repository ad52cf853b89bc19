package modules

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

const manifestName = "modules.json"

// A record is one element of modules.json.
type record struct {
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
}

type manifestJSON struct{ Modules []record }

// readManifest also returns the file's bytes, which are nil if there is no file.
func readManifest(path string, dialect provider.Dialect) (map[string]record, []byte, error) {
	data, err := limits.ReadFile(path, limits.ConfigFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	records, err := parseManifest(data, dialect)
	if err != nil {
		return nil, nil, fmt.Errorf("%s is damaged: %w. Delete it, and the modules will be installed again", path, err)
	}
	return records, data, nil
}

// parseManifest puts sources and versions in normal form, as the real tools do.
// One that does not parse stays as it is, and matches no call.
func parseManifest(data []byte, dialect provider.Dialect) (map[string]record, error) {
	var file manifestJSON
	if data = bytes.TrimSpace(text.TrimBOM(data)); len(data) > 0 {
		if err := json.Unmarshal(data, &file); err != nil {
			return nil, err
		}
	}
	records := make(map[string]record, len(file.Modules))
	for _, rec := range file.Modules {
		if _, repeated := records[rec.Key]; repeated {
			return nil, fmt.Errorf("it has two records for the key %q", rec.Key)
		}
		if src, err := parseSource(rec.Source, dialect); err == nil {
			rec.Source = src.String()
		}
		if rec.Version != "" {
			if v, err := goversion.NewVersion(rec.Version); err == nil {
				rec.Version = v.String()
			}
		}
		records[rec.Key] = rec
	}
	return records, nil
}

func formatManifest(records map[string]record) ([]byte, error) {
	file := manifestJSON{[]record{{Dir: "."}}}
	for _, key := range slices.Sorted(maps.Keys(records)) {
		if key != "" {
			file.Modules = append(file.Modules, records[key])
		}
	}
	return json.Marshal(file)
}
