package mirror

import (
	"context"
	"errors"
	"io/fs"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/text"
)

// verifyModules adds the folder's modules to a report. Each zip is compared with its index.
func verifyModules(ctx context.Context, folder modmirror.Folder, report *Report) error {
	listed, err := folder.List()
	if err != nil {
		return err
	}
	var held []modmirror.Held
	for _, l := range listed {
		if l.Err != nil {
			report.Findings = append(report.Findings, moduleFinding("", l.Path, Unreadable, l.Err))
		}
		for _, e := range l.Entries {
			held = append(held, modmirror.Held{Source: l.Source, Entry: e})
		}
	}
	faults := make([]error, len(held))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, h := range held {
		group.Go(func() error {
			faults[i] = folder.Check(ctx, h)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, h := range held {
		checked := CheckedModule{
			Name:  modmirror.Key{Source: h.Source, Selector: h.Selector}.String(),
			Hash:  h.Hash,
			Path:  folder.Path(modmirror.ArchivePath(h.Source, h.Entry)),
			Sound: faults[i] == nil,
		}
		report.Modules = append(report.Modules, checked)
		if !checked.Sound {
			finding := moduleFinding(checked.Name, checked.Path, codeOf(faults[i]), faults[i])
			report.Findings = append(report.Findings, finding)
		}
	}
	return nil
}

func codeOf(fault error) FindingCode {
	switch {
	case errors.Is(fault, fs.ErrNotExist):
		return MissingFile
	case errors.Is(fault, modmirror.ErrOtherHash):
		return IndexMismatch
	case errors.Is(fault, modmirror.ErrDamaged):
		return ArchiveChanged
	}
	return Unreadable
}

func moduleFinding(name, path string, code FindingCode, fault error) Finding {
	const remedy = `; find out who changed it, and run "tfdeps mirror -modules" again`
	return Finding{Code: code, Module: name, Path: path, Message: text.Line(fault.Error()) + remedy}
}
