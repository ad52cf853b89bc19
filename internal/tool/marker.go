package tool

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
)

// markerVariable carries a marker from tfdeps to the programs below it.
const markerVariable = "TFDEPS_STAND_IN"

// maxDepth is how many calls of the tool may run inside one another before they
// are taken for a loop. It ends a loop through a wrapper that changes the arguments.
const maxDepth = 8

// A marker tells a tfdeps further down what has been tried.
type marker struct {
	// Call identifies the folder and the arguments. A command such as apply may run
	// the tool again from a provisioner, and that new call is no loop. Call is
	// empty for the commands that never do so.
	Call  string   `json:"call,omitempty"`
	Depth int      `json:"depth"`
	Tried []string `json:"tried"`
}

// readMarker returns the marker to build on, and whether it describes this very call.
func readMarker(environ env.List, dir string, args []string) (m marker, cameBack bool) {
	if json.Unmarshal([]byte(environ.Get(markerVariable)), &m) != nil {
		return marker{}, false
	}
	m.Depth++
	if m.Call == "" || m.Call == identifyCall(dir, args) || m.Depth >= maxDepth {
		return m, true
	}
	return marker{Depth: m.Depth}, false
}

// identifyCall returns a digest, since the arguments may hold secrets.
func identifyCall(dir string, args []string) string {
	if physical, err := filepath.EvalSymlinks(dir); err == nil {
		dir = physical
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", dir, args)))
}

// environ returns the environment of a child.
func (t Tool) environ(call Call) env.List {
	m := t.marker
	m.Call = ""
	if call.MayNest {
		m.Call = identifyCall(call.Dir, call.Args)
	}
	encoded, _ := json.Marshal(m) // Strings and numbers always encode.
	environ := append(t.env.Without(markerVariable), markerVariable+"="+string(encoded))
	return append(anchorConfigFile(environ, call.Dir), call.Env...)
}

// anchorConfigFile makes a tool that starts in dir read the CLI configuration that
// tfdeps reads. A relative path to that starts in this process's folder.
func anchorConfigFile(environ env.List, dir string) env.List {
	const variable = "TF_CLI_CONFIG_FILE"
	file := environ.Get(variable)
	abs, err := filepath.Abs(file)
	if file == "" || filepath.IsAbs(file) || err != nil || fsx.Same(dir, ".") {
		return environ
	}
	return append(environ.Without(variable), variable+"="+abs)
}
