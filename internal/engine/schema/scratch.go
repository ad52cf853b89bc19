package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/schemastore"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/tool"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// question is what the real tool is asked.
var question = []string{"providers", "schema", "-json", "-no-color"}

// LinkMode says how a scratch root gets a provider's files. A symbolic link costs
// nothing on any file system, but needs a privilege on Windows.
func LinkMode() install.LinkMode {
	if runtime.GOOS == "windows" {
		return install.LinkAuto
	}
	return install.LinkSymlink
}

// A scratchRoot is a temporary root module for one provider.
type scratchRoot struct {
	run *run
	// tempDir is the absolute folder for temporary files, which holds dir.
	tempDir string
	addr    provider.Addr
	dir     string
	remove  func()
}

func (r *run) newScratch(addr provider.Addr) (*scratchRoot, error) {
	parent, err := filepath.Abs(r.Env.TempDir())
	if err != nil {
		return nil, err
	}
	dir, remove, err := fsx.Stage(parent)
	if err != nil {
		return nil, fmt.Errorf("making a temporary folder: %w", err)
	}
	return &scratchRoot{run: r, tempDir: parent, addr: addr, dir: dir, remove: remove}, nil
}

// install puts a checked package in the scratch root, and returns its h1. The
// scratch root's lock has only that hash, so the real tool runs no other files.
func (s *scratchRoot) install(ctx context.Context, selected install.Selection) (hashes.Hash, error) {
	r := s.run
	dataDir := filepath.Join(s.dir, ".terraform")
	ref := selected.Ref(r.root.Platform)
	offerSlot(ref.Slot(r.root.DataPath("providers")), ref.Slot(filepath.Join(dataDir, "providers")))

	done, err := r.installer.Install(ctx, dataDir, install.Request{
		Requirements: provider.Requirements{{Addr: s.addr, Constraints: selected.Constraints}},
		Lock:         lockOf(selected, selected.Locked),
		ReadOnly:     true,
	})
	if err != nil {
		return "", err
	}
	h1 := done.Providers[0].Platforms[0].H1
	return h1, s.write(lockfile.Name, string(lockOf(selected, hashes.NewSet(h1)).Format()))
}

// offerSlot links to a package that the user has installed, which saves a
// download. The installer replaces the link unless the files match the lock.
func offerSlot(installed, slot string) {
	if _, err := os.Stat(installed); err != nil {
		return
	}
	if os.MkdirAll(filepath.Dir(slot), 0o777) == nil {
		_ = os.Symlink(installed, slot)
	}
}

func lockOf(s install.Selection, allowed hashes.Set) *lockfile.File {
	return &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{s.Addr: {Version: s.Version, Hashes: allowed}}}
}

func (s *scratchRoot) write(name, content string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600)
}

// cliConfigName is the CLI configuration that takes the place of the user's, with their tokens.
const cliConfigName = "scratch.tfrc"

func (s *scratchRoot) configure() error {
	cliConfig := ""
	if dir, overridden := s.run.root.CLI.DevOverrides[s.addr]; overridden {
		cliConfig = fmt.Sprintf("provider_installation {\n  dev_overrides {\n    %q = %q\n  }\n}\n", s.addr, dir)
	}
	config := fmt.Sprintf("terraform {\n  required_providers {\n    asked = { source = %q }\n  }\n}\n", s.addr)
	return errors.Join(s.write(cliConfigName, cliConfig), s.write("main.tf", config))
}

// ask runs the real tool. It is started in the user's root and sent on by -chdir,
// since a version manager chooses the release by the folder.
func (s *scratchRoot) ask(ctx context.Context) (answer, error) {
	if err := s.configure(); err != nil {
		return answer{}, err
	}
	r := s.run
	stdout := &boundedBuffer{what: "its answer", limit: schemastore.MaxAnswer}
	stderr := &boundedBuffer{what: "what it reported", limit: limits.HelperReply}
	variables := []string{
		"CHECKPOINT_DISABLE=1",
		"TF_CLI_CONFIG_FILE=" + filepath.Join(s.dir, cliConfigName),
		"TMPDIR=" + s.tempDir, // The provider makes its socket there, and a relative path would not survive -chdir.
	}
	err := r.tool.Run(ctx, tool.Call{
		Dir:    r.root.Dir,
		Args:   append([]string{"-chdir=" + s.dir}, question...),
		Env:    append(variables, pinRelease(r.release)...),
		Stdout: stdout,
		Stderr: stderr,
	})
	err = errors.Join(stdout.err, stderr.err, err)
	if err != nil {
		said := strings.TrimRight("\n"+strings.TrimSpace(stderr.data.String()), "\n")
		return answer{}, fmt.Errorf("running %s: %w%s", r.tool.Path, err, text.Block(said))
	}
	document, err := findDocument(stdout.data.Bytes(), s.addr)
	if err != nil {
		return answer{}, fmt.Errorf("running %s: %w", r.tool.Path, err)
	}
	return answer{document: document, asked: true}, nil
}

// A boundedBuffer refuses what is past its limit, which closes the program's pipe.
type boundedBuffer struct {
	what  string
	limit int
	data  bytes.Buffer
	err   error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > b.limit {
		b.err = limits.TooLarge(b.what, int64(b.limit))
		return 0, b.err
	}
	return b.data.Write(p)
}
