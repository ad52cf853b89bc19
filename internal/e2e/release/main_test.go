//go:build unix

package release_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// inCheckout returns the full path of one of this project's files.
func inCheckout(t *testing.T, name string) string {
	return filepath.Join(realtools.ModuleRoot(t), name)
}

// commitCopies makes the machine's working folder a repository with one of this project's files, and its scripts.
func commitCopies(m *e2e.Machine, name string) {
	m.Write(name, m.Read(inCheckout(m.T, name)))
	m.Must(os.CopyFS(m.Path("scripts"), os.DirFS(inCheckout(m.T, "scripts"))))
	m.Write("README.md", "# tfdeps\n")
	m.Commit("Copy")
}
