// Package realtools finds the programs and files that tests compare against.
// A test skips when they are absent, and fails instead where
// TFDEPS_REQUIRE_TOOLS is set, as it is in CI.
package realtools

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the program of that name in $TFDEPS_TOOLS/bin. The PATH is not
// searched, because the tests describe particular releases.
func Path(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(prefix(t), "bin", name))
	if err != nil {
		absent(t, name)
	}
	return path
}

// OldTerraform returns terraform 1.5.7, the oldest release that tfdeps follows.
func OldTerraform(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(prefix(t), "old", "bin", "terraform"))
	if err != nil {
		absent(t, "terraform 1.5.7")
	}
	return path
}

// ReleaseTool returns a program that packs or distributes tfdeps, such as goreleaser.
func ReleaseTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(prefix(t), "release", "bin", name))
	if err != nil {
		absent(t, name)
	}
	return path
}

// System returns a program on the PATH, such as git.
func System(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		absent(t, name)
	}
	return path
}

// Provider returns the binary and version of the real provider hashicorp/name.
func Provider(t testing.TB, name string) (binary, version string) {
	t.Helper()
	pattern := filepath.Join(prefix(t), "plugins", "*", "hashicorp", name, "*", "*", "terraform-provider-*")
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		absent(t, "terraform-provider-"+name)
	}
	return found[0], filepath.Base(filepath.Dir(filepath.Dir(found[0])))
}

// Env returns an environment that holds nothing of the user's but the PATH, with
// home as the home folder. It keeps programs on loopback: update checks are off,
// and requests for any other host go to a closed proxy port there.
func Env(home string) []string {
	environ := []string{
		"HOME=" + home,
		"PATH=" + os.Getenv("PATH"),
		"XDG_DATA_DIRS=" + filepath.Join(home, "share"),
		"CHECKPOINT_DISABLE=1",
		"TF_INPUT=0",
		"GIT_CONFIG_NOSYSTEM=1",
		"HTTPS_PROXY=http://127.0.0.1:1",
		"HTTP_PROXY=http://127.0.0.1:1",
		"NO_PROXY=127.0.0.1,localhost",
		// With these two, nothing asks a cloud's metadata server for credentials.
		"AWS_EC2_METADATA_DISABLED=true",
		"GOOGLE_OAUTH_ACCESS_TOKEN=dummy",
	}
	if runtime.GOOS == "windows" {
		environ = append(environ,
			"USERPROFILE="+home,
			"APPDATA="+home,
			"LOCALAPPDATA="+filepath.Join(home, ".cache"),
			"TMP="+os.TempDir(),
		)
	}
	return environ
}

// Shared returns a path in the folder of reference material beside the checkout,
// and skips the test if it is not there.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(ModuleRoot(t), "..", "shared", filepath.Join(elem...))
	if !exists(path) {
		t.Skipf("no reference material at %s", path)
	}
	return path
}

// ModuleRoot returns the top folder of the checkout, which holds go.mod.
func ModuleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for !exists(filepath.Join(dir, "go.mod")) {
		if dir == filepath.Dir(dir) {
			t.Fatal("no folder above the test's holds go.mod")
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func prefix(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("TFDEPS_TOOLS")
	if dir == "" {
		absent(t, "the folder of real tools (TFDEPS_TOOLS)")
	}
	return dir
}

func absent(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("TFDEPS_REQUIRE_TOOLS") != "" {
		t.Fatalf("%s is required and was not found", what)
	}
	t.Skipf("%s was not found; .ci/run installs it", what)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
