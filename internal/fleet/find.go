// Package fleet chooses the root modules of a job, and works on many at once.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/requirements"
)

// Find returns the places that dirs name, each once. "DIR/..." stands for the
// root modules in and below DIR. Parsed files are left in the cache for the job.
func Find(ctx context.Context, opts root.Options, cache *requirements.Cache, dirs []string) ([]root.Place, error) {
	if len(dirs) == 0 {
		return nil, errors.New(`name at least one root module, such as "." or "./..."`)
	}
	var places []root.Place
	seen := map[string]bool{}
	for _, dir := range dirs {
		found, err := expand(ctx, opts, cache, dir)
		if err != nil {
			return nil, err
		}
		for _, place := range found {
			if abs := fsx.From(opts.StartDir, place.Dir); !seen[abs] {
				seen[abs] = true
				places = append(places, place)
			}
		}
	}
	if dataDir := opts.DataDir(); len(places) > 1 && filepath.IsAbs(dataDir) {
		return nil, fmt.Errorf("TF_DATA_DIR is the absolute path %s, which several root modules cannot share; "+
			"make it relative, or unset it", dataDir)
	}
	return places, nil
}

func expand(ctx context.Context, opts root.Options, cache *requirements.Cache, dir string) ([]root.Place, error) {
	if filepath.Base(dir) != "..." {
		return []root.Place{root.At(dir)}, nil
	}
	top := filepath.Dir(dir)
	absTop := fsx.From(opts.StartDir, top)
	found, err := requirements.FindRoots(ctx, absTop, requirements.Options{Env: opts.Env, Cache: cache})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no root module in or below %s", absTop)
	}
	places := make([]root.Place, len(found))
	for i, abs := range found {
		places[i] = root.Place{Dir: filepath.Join(top, strings.TrimPrefix(abs, absTop)), Top: top}
	}
	return places, nil
}
