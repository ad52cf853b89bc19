package e2e

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var packingReal sync.Mutex

// RealRelease returns a release of the real provider hashicorp/name on a host, with which "plan" works. Its archive is
// packed once for the suite, and without compression, which would take seconds.
func RealRelease(t testing.TB, host provider.Host, name string) registrytest.Release {
	t.Helper()
	binary, version := realtools.Provider(t, name)
	archive := filepath.Join(Scratch(t), "real-"+name+".zip")
	packingReal.Lock()
	defer packingReal.Unlock()
	if _, err := os.Stat(archive); err != nil {
		Check(t, os.WriteFile(archive, packProgram(t, binary), 0o644))
	}
	return registrytest.Release{
		Addr:     string(host) + "/hashicorp/" + name,
		Version:  version,
		Archives: map[string]registrytest.Archive{provider.CurrentPlatform().String(): {Path: archive}},
	}
}

func packProgram(t testing.TB, program string) []byte {
	t.Helper()
	content, err := os.ReadFile(program)
	Check(t, err)
	header := &zip.FileHeader{Name: filepath.Base(program), Method: zip.Store}
	header.SetMode(0o755)

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry, err := archive.CreateHeader(header)
	Check(t, err)
	_, err = entry.Write(content)
	Check(t, err)
	Check(t, archive.Close())
	return packed.Bytes()
}
