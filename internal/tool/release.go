package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/provider"
)

// A Release is a tool and its version.
type Release struct {
	Dialect provider.Dialect
	// Version is zero if the program did not say.
	Version provider.Version
}

// Before reports whether the release is known to be of this tool, and older than version.
func (r Release) Before(d provider.Dialect, version string) bool {
	limit, err := provider.ParseVersion(version)
	return err == nil && r.Dialect == d && !r.Version.IsZero() && r.Version.Compare(limit) < 0
}

// releasesDir is the folder of the store in which releases are remembered. Each
// file is named after a program's file, and holds the first line of its "version".
// The number is the format's version.
const releasesDir = "tools-v1"

// leastToolSize is less than any real tool, and more than the scripts and small
// programs that version managers put in their place.
const leastToolSize = 30 << 20

// versionTime bounds asking for the version. A version manager may first download the tool.
const versionTime = 5 * time.Minute

var versionLine = lazyregexp.New(`(?m)^(Terraform|OpenTofu) v(\S+)`)

// Release asks the program what it is, in dir, since a version manager chooses by
// the folder. Asking takes as long as the backend step, so the answer of a real
// tool's own file is remembered in storeDir, unless that is empty.
func (t Tool) Release(ctx context.Context, dir, storeDir string) Release {
	record := t.recordPath(storeDir)
	if release, ok := readRecord(record); ok {
		return release
	}
	environ := t.environ(Call{}).Without("TF_CLI_ARGS", "TF_CLI_ARGS_version", "TF_LOG", "TF_LOG_CORE")
	ask := proc.Command{
		Path:    t.Path,
		Args:    []string{"version"},
		Dir:     dir,
		Env:     append(environ, "CHECKPOINT_DISABLE=1"),
		Limit:   limits.HelperReply,
		Timeout: versionTime,
	}
	// A program that cannot run says why when it is run for the user.
	output, _ := ask.Run(ctx)
	release, ok := parseRelease(output.Stdout)
	if !ok {
		return Release{Dialect: t.Dialect}
	}
	if record != "" && os.MkdirAll(filepath.Dir(record), 0o777) == nil {
		_ = fsx.WriteFileUnflushed(record, fmt.Appendf(nil, "%s\n", versionLine.Find(output.Stdout)), 0o666)
	}
	return release
}

// readRecord needs the line's end, since part of a version could pass for another.
func readRecord(path string) (Release, bool) {
	line, err := limits.ReadFile(path, limits.HelperReply)
	if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
		return Release{}, false
	}
	return parseRelease(line)
}

// ForgetReleases removes the releases that were noted in storeDir longer ago than
// age, or with zero all of them. A program that is still in use is asked again.
func ForgetReleases(storeDir string, age time.Duration) {
	dir := filepath.Join(storeDir, releasesDir)
	records, _ := os.ReadDir(dir)
	for _, record := range records {
		info, err := record.Info()
		if err == nil && (age == 0 || time.Since(info.ModTime()) > age) {
			_ = os.Remove(filepath.Join(dir, record.Name()))
		}
	}
}

// recordPath returns where the program's release is remembered. It is empty for
// a version manager, which may run another release each time.
func (t Tool) recordPath(storeDir string) string {
	file, err := filepath.EvalSymlinks(t.Path)
	if err != nil || storeDir == "" {
		return ""
	}
	info, err := os.Stat(file)
	if _, namedAsTool := ParseName(file); err != nil || !namedAsTool || info.Size() < leastToolSize {
		return ""
	}
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %d %d", file, info.Size(), info.ModTime().UnixNano()))
	return filepath.Join(storeDir, releasesDir, fmt.Sprintf("%x", identity))
}

func parseRelease(output []byte) (Release, bool) {
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return Release{}, false
	}
	release := Release{Dialect: provider.Terraform}
	if string(match[1]) == "OpenTofu" {
		release.Dialect = provider.Tofu
	}
	var err error
	release.Version, err = provider.ParseVersion(string(match[2]))
	return release, err == nil
}
