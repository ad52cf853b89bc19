package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// taggedRepository makes a commit for each list of tags, and returns the folder and the commits.
func taggedRepository(m *e2e.Machine, tagLists ...string) (dir string, commits []string) {
	remote := *m
	remote.Dir = m.Home + "/mods"
	for _, tags := range tagLists {
		remote.Write("main.tf", "# "+tags+"\n")
		remote.Commit("release " + tags)
		for tag := range strings.FieldsSeq(tags) {
			remote.Git("tag", tag)
		}
		commits = append(commits, strings.TrimSpace(remote.Git("rev-parse", "HEAD")))
	}
	return remote.Dir, commits
}

func TestCommentsOfCommitPins(t *testing.T) {
	m := newMachine(t)
	dir, commits := taggedRepository(m, "net/v0.9.0", "net/v1.0.0", "db/v1.9.0 net/v1.1.0", "", "db/v1.10.0", "net/v1.6.0")
	var before string
	var wants []string
	for i, c := range []struct {
		from, to      int
		comment, want string
	}{
		{1, 5, "needs terraform 1.5; v1.0.0", "needs terraform 1.5; v1.6.0"},
		{1, 5, "reviewed 2024.01.05", "reviewed 2024.01.05"},
		{1, 5, "v0.9.0", "v1.6.0"},
		{2, 5, "v1.1.0", "v1.6.0"},
		{3, 5, "since 1.5, after net/v1.1.0", "since 1.5, after net/v1.6.0"},
		{3, 3, "needs terraform 1.5", "needs terraform 1.5"},
	} {
		const call = "module \"m%d\" {\n  source = \"git::file://%s?ref=%s\" # %s\n}\n"
		before += fmt.Sprintf(call, i, dir, commits[c.from], c.comment)
		wants = append(wants, fmt.Sprintf(call, i, dir, commits[c.to], c.want))
	}
	m.Write("main.tf", before)
	m.Script(0, "tfdeps upgrade -to=minor", "no release's tag has")
	has(m, "main.tf", wants...)
}

func TestGitConnectsFromTheRoot(t *testing.T) {
	m := newMachine(t)
	dir, _ := taggedRepository(m, "v1.0.0", "v1.2.0")
	m.Write("r/connect", `exec sh -c "$2"`+"\n") // It stands in for ssh, and opens no connection.
	m.Write("r/main.tf", e2e.Calling("net", "git::ssh://127.0.0.1"+dir+"?ref=v1.0.0"))
	m.Script(0, "GIT_SSH_VARIANT=simple GIT_SSH_COMMAND='sh ./connect' tfdeps upgrade -recursive -to=minor")
	has(m, "r/main.tf", "?ref=v1.2.0")
}

func TestEditShiftsAConstraintToWhereAnotherWas(t *testing.T) {
	m := newMachine(t)
	rest := e2e.Calling("b", net, `version = "3.0.0"`) + e2e.Requiring(widget+" ~> 1.0")
	distance := strings.Index(rest, `"~> 1.0"`) - strings.Index(rest, `"3.0.0"`)
	// This constraint becomes "4.2.0", which is shorter by that distance.
	padded := ">=" + strings.Repeat(" ", distance) + "3.0"
	m.Write("main.tf", e2e.Calling("a", net, `version = "`+padded+`"`)+rest)
	m.Script(0, "tfdeps upgrade acme/net/any@4.2.0 acme/widget@2.1.0")
	has(m, "main.tf", e2e.Calling("b", net, `version = "4.2.0"`)+e2e.Requiring(widget+" ~> 2.1"))
}

func TestOddFormsAtOnce(t *testing.T) {
	m := newMachine(t)
	m.Registry.MustPublish(registrytest.Release{Addr: host + "/hashicorp/old", Version: "1.0.0"})
	m.Registry.MustPublish(registrytest.Release{Addr: host + "/hashicorp/old", Version: "2.0.0"})
	write := func(old, wid, mod string) files {
		return files{
			"shared/main.tf.json": `{"//":"é 1.0","terraform":[{"required_providers":{"widget":` +
				`{"version":"\u003e= 1.0, \u003c ` + wid + `","source":"acme\/widget"}}}]}`,
			"a/main.tf": "\ufeff# é 1.0.0\r\nprovider \"old\" { version = \"" + old + "\" } # 1.0.0\r\n" +
				"module \"s\" { source = \"../shared\" }\r\n",
			"b/main.tf":       e2e.Calling("s", "../shared") + e2e.Calling("net", net, `version = "3.0.0"`),
			"b/z_override.tf": "module \"net\" {\n\tversion=/* 3.1.0 */\"" + mod + "\"\n}",
			"b/legacy.tf":     "terraform {\n  required_providers {\n    old = \"= " + old + "\"\n  }\n}\n",
		}
	}
	for name, content := range write("1.0.0", "2.0", "3.1.0") {
		m.Write(name, content)
	}
	m.Script(0, "tfdeps lock -recursive -platform=darwin_arm64 -platform=linux_amd64")
	m.Script(0, "tfdeps upgrade -recursive -to=major")
	for name, content := range write("2.0.0", "3.0", "4.3.0") {
		has(m, name, content)
	}
	unchangedBy(m, 0, "tfdeps upgrade -recursive -to=major && "+
		"tfdeps lock -recursive -check -platform=darwin_arm64 -platform=linux_amd64")
}

func TestLockOfTheOtherDialectIsRefused(t *testing.T) {
	m := newMachine(t)
	m.Registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/widget", Version: "2.0.0"})
	m.Write("main.tf", e2e.Requiring("acme/widget 1.0.0"))
	m.Script(0, "tfdeps lock -dialect=terraform")
	m.Write("main.tf", e2e.Requiring("acme/widget >= 1.0.0"))
	unchangedBy(m, 1, "tfdeps upgrade -dialect=tofu -to=patch", "-dialect=terraform", "tfdeps migrate")
	m.Script(0, "tfdeps upgrade -dialect=terraform -to=patch", "1.0.0 → 1.0.1")
}
