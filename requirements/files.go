package requirements

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// A suffix pairs the ending that both tools read with the one that only tofu
// does. Of two files that differ only in these, tofu reads its own.
type suffix struct{ common, tofu string }

func configSuffixes() []suffix {
	return []suffix{{".tf", ".tofu"}, {".tf.json", ".tofu.json"}}
}

func testSuffixes() []suffix {
	return []suffix{{".tftest.hcl", ".tofutest.hcl"}, {".tftest.json", ".tofutest.json"}}
}

// HasTofuFiles reports whether dir holds a configuration or test file that only
// tofu reads, such as main.tofu. It opens no file. A folder that cannot be
// listed has none.
func HasTofuFiles(dir string) bool {
	names, _ := listFiles(dir)
	return hasTofuFiles(names)
}

func hasTofuFiles(names []string) bool {
	suffixes := append(configSuffixes(), testSuffixes()...)
	return !slices.Equal(selectFiles(names, suffixes, provider.Tofu, false), selectFiles(names, suffixes, provider.Terraform, false))
}

// listFiles returns the names in dir that are not folders, in order.
func listFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	return fileNames(dir, entries), err
}

func fileNames(dir string, entries []fs.DirEntry) []string {
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && (entry.Type() != fs.ModeSymlink || !isDir(filepath.Join(dir, entry.Name()))) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// selectFiles returns those of the sorted names that the dialect reads. Editors'
// backups, such as "x.tf~" and "#x.tf#", have none of the suffixes.
func selectFiles(names []string, suffixes []suffix, d provider.Dialect, dotFiles bool) []string {
	var selected []string
	for _, name := range names {
		if strings.HasPrefix(name, ".") && !dotFiles {
			continue
		}
		for _, s := range suffixes {
			stem, wanted := strings.CutSuffix(name, s.common)
			if d == provider.Tofu {
				_, hidden := slices.BinarySearch(names, stem+s.tofu)
				wanted = wanted && !hidden || strings.HasSuffix(name, s.tofu)
			}
			if wanted {
				selected = append(selected, name)
			}
		}
	}
	return selected
}

func isJSON(name string) bool { return strings.HasSuffix(name, ".json") }

func isOverride(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return strings.HasSuffix("_"+strings.TrimSuffix(name, filepath.Ext(name)), "_override")
}

// readRegular reads a file that a configuration names. It refuses a pipe or a
// device, which could block for ever.
func readRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	src, err := limits.ReadFile(path, limits.ConfigFile)
	return src, withoutPath(err)
}

// withoutPath drops the path from an error of the file system, for a caller that
// names the file better, or must not name it.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// absolute returns path, taken from dir if it is relative.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// physical returns the absolute path of a folder, with no symbolic links.
func physical(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
