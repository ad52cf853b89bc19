//go:build unix

package modmirror

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"
)

func TestALinkMustLeadToWhatOthersUnpack(t *testing.T) {
	for target, isSound := range map[string]bool{"same": true, "other": false, "none": false, "../same": false} {
		dir := filepath.Join(t.TempDir(), "package")
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		for name, content := range map[string]string{"link": "one", "same": "one", "../same": "one", "other": "two"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		entry := &zip.File{FileHeader: zip.FileHeader{Name: "link", Comment: linkComment + target}}
		if err := RestoreLinks(&zip.Reader{File: []*zip.File{entry}}, dir); (err == nil) != isSound {
			t.Errorf("%s: got %v", target, err)
		}
	}
}
