package upgrade

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// randomModule returns the files of a module in which every constraint allows 1.0.0.
func randomModule(r *rand.Rand, dir string) files {
	constraint := func() string {
		return pick(r, "1.0.0", "= 1.0.0", "~> 1.0", "~>1.0.0", "~> 1", ">= 1.0, < 2.0", "<= 1.0.1", ">= 1", "< 2, != 1.2.0")
	}
	both := func() string { return e2e.Requiring(widget+" "+constraint(), gadget+" "+constraint()) }
	all := files{}
	switch r.IntN(5) {
	case 0:
		const oneLine = `{"terraform":{"required_providers":{"widget":{"source":%q,"version":%q},` +
			`"gadget":{"source":%q,"version":%q}}}}`
		all["v.tf.json"] = strings.ReplaceAll(fmt.Sprintf(oneLine, widget, constraint(), gadget, constraint()), "<", `\u003c`)
	case 1:
		all["v.tf"], all["v_override.tf"] = both(), both()
	case 2:
		all["v.tf"] = e2e.Requiring(widget, gadget) + fmt.Sprintf("provider \"widget\" {\n\tversion=%q\n}\n", constraint())
	default:
		all["v.tf"] = pick(r, "", "\ufeff") + "# é, was \"~> 1.0\"\n" + both()
	}
	if r.IntN(2) == 0 {
		version := pick(r, "3.0.0", "v3.0.0", "~> 3.0", "~> 3.0.0", ">= 3.0, < 4.0", "< 4, != 3.1.0")
		all["net.tf"] = e2e.Calling("net", net, fmt.Sprintf("version = %q # not 3.0.0", version))
	}
	placed := files{}
	for name, content := range all {
		placed[path.Join(dir, name)] = strings.ReplaceAll(content, "\n", pick(r, "\n", "\r\n"))
	}
	return placed
}

// versionInValue matches each version of a constraint, once the comments are known to be intact.
var (
	versionInValue = regexp.MustCompile(`\d+(\.\d+)*`)
	comment        = regexp.MustCompile(`#.*`)
)

// TestRandomRepositories takes the number of seeds from TFDEPS_UPGRADE_SEEDS, for a longer run.
func TestRandomRepositories(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(os.Getenv("TFDEPS_UPGRADE_SEEDS"))
	if err != nil {
		seeds = 14
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkSeed(t, seed) })
	}
}

func checkSeed(t *testing.T, seed uint64) {
	tools := []string{realtools.Path(t, "terraform"), realtools.Path(t, "tofu")}
	m, r := newMachine(t), rand.New(rand.NewPCG(seed, 1))
	roots := []string{"a", "b"}
	e2e.WriteFiles(t, m.Dir, randomModule(r, "shared"))
	for i, root := range roots {
		e2e.WriteFiles(t, m.Dir, randomModule(r, root))
		if i == 0 || r.IntN(3) > 0 {
			m.Write(root+"/calls.tf", e2e.Calling("shared", "../shared"))
		}
		m.Write(root+"/old.tf", e2e.Calling("old", "../old"))
	}
	m.Write("old/main.tf", e2e.Requiring(widget+" 1.0.0", gadget+" 1.0.0"))
	m.Script(0, "tfdeps lock a b -platform=darwin_arm64 -platform=windows_amd64"+pick(r, "", " -modules"))
	m.Remove("old", "a/old.tf", "b/old.tf")

	before := snapshot(m)
	steps := []string{
		"", "-to=patch", "-to=minor", "-to=major", "-to=major " + widget, gadget + "@2.0.0", widget + "@1.0.1",
	}
	command := "tfdeps upgrade -recursive " + steps[seed%uint64(len(steps))]
	m.Script(0, command)
	for name, now := range snapshot(m) {
		old := before[name]
		switch {
		case strings.HasSuffix(name, ".terraform.lock.hcl"):
			if strings.Count(now, `"h1:`) < strings.Count(old, `"h1:`) {
				t.Errorf("%s has lost a platform:\n%s", name, now)
			}
		case strings.HasSuffix(name, ".lock.hcl"):
		case versionInValue.ReplaceAllString(old, "V") != versionInValue.ReplaceAllString(now, "V"),
			comment.FindString(old) != comment.FindString(now),
			strings.Count(old, `\u003c`) != strings.Count(now, `\u003c`):
			t.Errorf("more than a version has changed in %s:\n%q\n%q", name, old, now)
		}
	}
	unchangedBy(m, 0, command, "Nothing to change")
	for _, root := range roots {
		for _, tool := range tools {
			unchangedBy(m, 0, fmt.Sprintf("cd %s && rm -rf .terraform && %s init -lockfile=readonly", root, tool))
		}
	}
	unchangedBy(m, 0, "rm -rf */.terraform && tfdeps init -recursive -lockfile=readonly")
}
