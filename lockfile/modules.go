package lockfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/hclarg"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

// ModulesName is the name of the module lock file in a root module's folder.
const ModulesName = ".terraform.modules.lock.hcl"

// modulesFormat is the version of the module lock's format.
const modulesFormat = 1

// A Module is what the module lock records about one remote module call.
type Module struct {
	// Source is the call's normalised address, with no secret in it. It tells
	// whether the entry still applies, and is never a place to fetch from.
	Source string `json:"source"`
	// Version is the chosen version of a registry module.
	Version string `json:"version,omitempty"`
	// Commit is what a branch or a tag resolved to, if the package has one.
	Commit string `json:"commit,omitempty"`
	// Hash is the h1 of the package as it was fetched. It is required.
	Hash hashes.Hash `json:"hash"`
}

// Modules is a module lock. A nil *Modules reads as an empty one.
type Modules struct {
	// Calls are by key, as in modules.json: the names of the calls from the root
	// down, joined by dots. It is never nil in what this package returns.
	Calls map[string]Module `json:"calls"`
}

// ReadModules reads a module lock file. If there is none, the error wraps
// [io/fs.ErrNotExist].
func ReadModules(path string) (*Modules, error) {
	src, err := readFile(path)
	if err != nil {
		return nil, err
	}
	m, err := ParseModules(path, src)
	return m, checkout.ConcealLinked(path, err)
}

// ParseModules parses a module lock. A fault is of type [*Error]. A file in
// a newer format than this release knows is refused.
func ParseModules(name string, src []byte) (*Modules, error) {
	r, err := hclarg.Open(name, src)
	if err != nil {
		return nil, faultIn(name, err)
	}
	r.FormatVersion(modulesFormat)
	m := &Modules{Calls: map[string]Module{}}
	content := r.Content(r.Body, &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "format_version", Required: true}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "module", LabelNames: []string{"key"}}},
	})
	for _, block := range content.Blocks {
		key := block.Labels[0]
		if _, repeated := m.Calls[key]; repeated {
			r.Fail(block.DefRange, fmt.Errorf("a second block for module %q; keep one of them", key))
		} else if key == "" {
			r.Fail(block.DefRange, errors.New("a module block needs the key of a call as its label"))
		}
		m.Calls[key] = decodeModule(r, block.Body)
	}
	if r.Err() != nil {
		return nil, faultIn(name, r.Err())
	}
	return m, nil
}

func decodeModule(r *hclarg.Reader, body hcl.Body) Module {
	args := r.Content(body, &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "source", Required: true}, {Name: "version"}, {Name: "commit"}, {Name: "hash", Required: true},
	}}).Attributes
	return Module{
		Source:  hclarg.String(r, args["source"], parseSource),
		Version: hclarg.String(r, args["version"], parseModuleVersion),
		Commit:  hclarg.String(r, args["commit"], parseCommit),
		Hash:    hclarg.String(r, args["hash"], parseModuleHash),
	}
}

func parseSource(s string) (string, error) {
	if s == "" {
		return "", errors.New("source must not be empty")
	}
	return s, nil
}

func parseModuleVersion(s string) (string, error) {
	if _, err := goversion.NewVersion(s); err != nil {
		return "", fmt.Errorf("invalid version %q: write one such as \"1.2.3\", or leave it out", s)
	}
	return s, nil
}

// A commit is handed to programs, which must not take it for an option. It is
// not held to git's form, since other fetchers have their own.
var commitSyntax = lazyregexp.New(`^[0-9A-Za-z][0-9A-Za-z:._+=-]*$`)

func parseCommit(s string) (string, error) {
	if !commitSyntax.MatchString(s) {
		return "", fmt.Errorf("invalid commit %q: write the full ID of a commit, or leave it out", s)
	}
	return s, nil
}

func parseModuleHash(s string) (hashes.Hash, error) {
	if h := hashes.Hash(s); h.Scheme() == hashes.H1 && h.Digest() != "" {
		return h, nil
	}
	return "", fmt.Errorf("invalid hash %q: a module's hash is \"h1:\" and a digest", s)
}

// Format returns the file's bytes, which are the same on every system: a
// header, the format's version, and one block for each call, sorted by key.
func (m *Modules) Format() []byte {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nformat_version = %d\n", header("tfdeps lock -modules"), modulesFormat)
	for _, key := range slices.Sorted(maps.Keys(m.calls())) {
		call := m.Calls[key]
		b.WriteString("\nmodule " + quote(key) + " {\n")
		writeArguments(&b, argument{"source", call.Source}, argument{"version", call.Version},
			argument{"commit", call.Commit}, argument{"hash", string(call.Hash)})
		b.WriteString("}\n")
	}
	return []byte(b.String())
}

// Write saves [Modules.Format] at path, by the rules of [File.Write].
func (m *Modules) Write(path string) error {
	return save(path, m.Format(), func(name string, src []byte) (bool, error) {
		_, err := ParseModules(name, src)
		return false, err
	})
}

func (m *Modules) calls() map[string]Module {
	if m == nil {
		return nil
	}
	return m.Calls
}
