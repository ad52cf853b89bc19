package modstore

import (
	"encoding/json"
	"os"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

const answersDir = "answers-v1"

// An Answer is what a source said about a package when a policy made tfdeps ask.
// It lets the policy be applied again with no request.
type Answer struct {
	// Pinned says that the address's ref is a tag or a commit, and no branch.
	Pinned bool `json:"pinned,omitempty"`
	// Locations are the addresses that a registry and HTTP pointers led to, without secrets.
	Locations []string `json:"locations,omitempty"`
	// Version, Commit and Hash describe the package that a request for one module came to.
	Version string      `json:"version,omitempty"`
	Commit  string      `json:"commit,omitempty"`
	Hash    hashes.Hash `json:"hash,omitempty"`
}

// Recall returns the answer of that name, unless it is missing or damaged.
func (s *Store) Recall(name Name) (answer Answer, ok bool) {
	data, err := limits.ReadFile(s.path(answersDir, string(name)), limits.Settings)
	if err != nil || json.Unmarshal(data, &answer) != nil {
		return Answer{}, false
	}
	return answer, true
}

// Remember keeps an answer, in the place of any other of that name.
func (s *Store) Remember(name Name, answer Answer) error {
	data, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	for _, dir := range []string{answersDir, "tmp"} {
		if err := os.MkdirAll(s.path(dir), 0o777); err != nil {
			return err
		}
	}
	return fsx.WriteFileVia(s.path("tmp"), s.path(answersDir, string(name)), data, 0o666)
}
