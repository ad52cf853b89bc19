package decode

import (
	"path/filepath"
	"slices"
	"strings"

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

// HasConfigFiles reports whether either dialect reads one of the sorted names as
// a configuration file.
func HasConfigFiles(names []string) bool {
	return len(configFiles(names, provider.Tofu)) > 0
}

// HasTofuFiles reports whether one of the sorted names is a configuration or test
// file that only tofu reads.
func HasTofuFiles(names []string) bool {
	suffixes := append(configSuffixes(), testSuffixes()...)
	forTofu := selectFiles(names, suffixes, provider.Tofu, false)
	forTerraform := selectFiles(names, suffixes, provider.Terraform, false)
	return !slices.Equal(forTofu, forTerraform)
}

// HasOnlyTofuTwins reports whether the sorted names have files that only tofu reads,
// and each stands beside a twin that terraform reads in its place.
func HasOnlyTofuTwins(names []string) bool {
	suffixes := append(configSuffixes(), testSuffixes()...)
	forTofu := selectFiles(names, suffixes, provider.Tofu, false)
	forTerraform := selectFiles(names, suffixes, provider.Terraform, false)
	return len(forTofu) == len(forTerraform) && !slices.Equal(forTofu, forTerraform)
}

func configFiles(names []string, d provider.Dialect) []string {
	return selectFiles(names, configSuffixes(), d, false)
}

func isTestFile(name string) bool {
	return len(selectFiles([]string{name}, testSuffixes(), provider.Tofu, true)) > 0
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
