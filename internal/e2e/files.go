package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// Check fails the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Folder makes a folder that any user may write, and removes it when the test ends. If parent is empty, the folder is
// made in the system's temporary folder.
func Folder(t testing.TB, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "e2e")
	Check(t, err)
	t.Cleanup(func() { Check(t, fsx.RemoveAll(dir)) })
	Check(t, os.Chmod(dir, 0o777))
	return dir
}

// WriteFiles writes contents, by slash-separated name, below dir. It makes the folders on the way. A new file is
// executable if it is named like a provider's binary.
func WriteFiles(t testing.TB, dir string, contents map[string]string) {
	t.Helper()
	for name, content := range contents {
		writeFile(t, filepath.Join(dir, name), content)
	}
}

func writeFile(t testing.TB, name, content string) {
	t.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(filepath.Base(name), "terraform-provider-") {
		mode = 0o755
	}
	Check(t, os.MkdirAll(filepath.Dir(name), 0o755))
	Check(t, os.WriteFile(name, []byte(content), mode))
}

// Requiring returns a configuration that needs providers. Each is a source address, which may be followed by a space
// and version constraints, as in "acme/widget ~> 1.0".
func Requiring(providers ...string) string {
	text := "terraform {\n  required_providers {\n"
	for _, p := range providers {
		source, constraints, constrained := strings.Cut(p, " ")
		arguments := fmt.Sprintf("source = %q", source)
		if constrained {
			arguments += fmt.Sprintf(", version = %q", constraints)
		}
		localName := strings.ToLower(path.Base(source))
		text += fmt.Sprintf("    %s = { %s }\n", localName, arguments)
	}
	return text + "  }\n}\n"
}

// Calling returns a module block. Each of more is a further line in it.
func Calling(name, source string, more ...string) string {
	return fmt.Sprintf("module %q {\n  source = %q\n  %s\n}\n", name, source, strings.Join(more, "\n  "))
}
