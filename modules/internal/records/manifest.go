package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

const manifestName = "modules.json"

// A Record is one element of modules.json.
type Record struct {
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
	// OddSource says that the file does not have Source in the normal form that an
	// install writes. The real tools may then make something else of it than we do.
	OddSource bool `json:"-"`
}

type manifestJSON struct{ Modules []Record }

// readManifest also returns the file's bytes, which are nil if there is no file.
func readManifest(path string, dialect provider.Dialect) (map[string]Record, []byte, error) {
	data, err := limits.ReadFile(path, limits.ConfigFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	records, err := parseManifest(data, dialect)
	if err != nil {
		return nil, nil, checkout.ConcealLinked(path,
			fmt.Errorf("%s is damaged: %w. Delete it, and the modules will be installed again", path, err))
	}
	return records, data, nil
}

// parseManifest puts sources and versions in normal form, as the real tools do.
// One that does not parse stays as it is, and matches no call.
func parseManifest(data []byte, dialect provider.Dialect) (map[string]Record, error) {
	var file manifestJSON
	data = bytes.TrimSpace(text.TrimBOM(data))
	if err := limits.CheckJSON(data, limits.JSONItems); err != nil {
		return nil, err
	}
	if len(data) > 0 {
		if err := json.Unmarshal(data, &file); err != nil {
			return nil, err
		}
	}
	records := make(map[string]Record, len(file.Modules))
	for _, rec := range file.Modules {
		if _, repeated := records[rec.Key]; repeated {
			return nil, fmt.Errorf("it has two records for the key %q", rec.Key)
		}
		src, err := modaddr.Parse(rec.Source, dialect)
		rec.OddSource = err != nil || src.String() != rec.Source
		if err == nil {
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

func formatManifest(records map[string]Record) ([]byte, error) {
	file := manifestJSON{[]Record{{Dir: "."}}}
	for _, key := range slices.Sorted(maps.Keys(records)) {
		if key != "" {
			file.Modules = append(file.Modules, records[key])
		}
	}
	return json.Marshal(file)
}

// CheckKey refuses a key that cannot be the name of a folder beside modules.json.
func CheckKey(key string) error {
	isOneName := filepath.IsLocal(key) && !strings.ContainsAny(key, `/\`)
	isReserved := strings.HasPrefix(key, ".") || strings.EqualFold(key, manifestName)
	if !isOneName || isReserved {
		return fmt.Errorf("the call's key %q cannot name its folder; rename the call", key)
	}
	return nil
}
