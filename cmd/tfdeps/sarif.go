package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/sarif"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A codeScan gathers what a command found, for the file of -sarif.
type codeScan struct {
	*app
	file string
	run  sarif.Run
}

func (a *app) sarifFlag(f *flag.FlagSet) *codeScan {
	scan := &codeScan{app: a}
	f.Func("sarif", "Write the findings to `FILE` too, as SARIF for code scanning.", func(s string) error {
		if s == "" {
			return errors.New("it is empty; name a file, or leave the flag out")
		}
		scan.file = s
		return nil
	})
	return scan
}

// around returns an action that also writes the file. It does so however the command ends, or an
// earlier run's file could be taken for this one's.
func (s *codeScan) around(inputs *tfdeps.Inputs, act action) action {
	return func(ctx context.Context, args []string) error {
		if s.file == "" {
			return act(ctx, args)
		}
		if err := checkReplaceable(s.path(s.file)); err != nil {
			return fmt.Errorf("-sarif: %w", err)
		}
		outcome := act(ctx, args)
		if errors.As(outcome, new(usageError)) {
			return outcome
		}
		if !errors.Is(outcome, errFindings) {
			s.run.Err = outcome
		}
		if err := s.write(ctx, *inputs); err != nil {
			return errors.Join(s.run.Err, fmt.Errorf("-sarif: %w", err))
		}
		return outcome
	}
}

// checkReplaceable fails early for a path at which no file can be put in one step.
func checkReplaceable(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a folder, a link or a device; name a plain file", text.Line(path))
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s; create it first", text.Line(filepath.Dir(path)))
	}
	return nil
}

// addAudit notes how the audit of one root ended. Dir is as the library was given it.
func (s *codeScan) addAudit(dir string, result *tfdeps.AuditResult, err error) {
	if err == nil {
		s.run.Roots = append(s.run.Roots, sarif.Root{Dir: result.Dir, Report: &result.Report})
		return
	}
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	s.run.Roots = append(s.run.Roots, sarif.Root{Dir: dir, Err: err})
}

// addDiff notes a comparison. NewFile is the newer side, if that is one lock.
func (s *codeScan) addDiff(result *tfdeps.DiffResult, newFile string, warnings []string) {
	for i, r := range result.Roots {
		root := sarif.Root{Dir: s.path(r.Dir), Lock: newFile, Report: r.Audit, Diff: &result.Roots[i], Err: r.Err}
		s.run.Roots = append(s.run.Roots, root)
	}
	for _, e := range result.Excluded {
		s.noteExcluded(e.ExcludedRoot)
	}
	s.run.Warnings = append(s.run.Warnings, warnings...)
}

func (s *codeScan) noteExcluded(e tfdeps.ExcludedRoot) {
	note := fmt.Sprintf("%s was not checked: it is excluded by %s.", filepath.ToSlash(e.Dir), excludedBy(e))
	s.run.Warnings = append(s.run.Warnings, note)
}

func (s *codeScan) write(ctx context.Context, inputs tfdeps.Inputs) error {
	for _, e := range s.chosen.Excluded {
		s.noteExcluded(e)
	}
	s.run.Dir = s.path(".")
	s.run.ToolVersion = buildVersion()
	s.options.Selection = tfdeps.Selection{} // The roots to be read are chosen already.
	s.run.Configuration = func(dir string) tfdeps.ListedRoot {
		client, err := s.client()
		if err != nil {
			return tfdeps.ListedRoot{}
		}
		opts := tfdeps.ListOptions{Inputs: inputs, NoStore: true}
		result, _ := client.List(ctx, []string{dir}, opts) // The command reported any fault.
		if result == nil || len(result.Roots) == 0 {
			return tfdeps.ListedRoot{}
		}
		return result.Roots[0]
	}
	var data bytes.Buffer
	if err := writeJSON(&data, "  ", sarif.New(s.run)); err != nil {
		return err
	}
	return fsx.WriteFile(s.path(s.file), data.Bytes(), 0o666)
}
