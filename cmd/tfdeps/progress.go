package main

import (
	"fmt"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// progress holds the bars of the downloads that are running.
type progress struct {
	display *mpb.Progress
	bars    map[provider.Ref]*mpb.Bar
}

// onEvent shows progress: as bars on a terminal, and as plain lines elsewhere.
func (a *app) onEvent(e provider.Event) {
	switch {
	case e.Kind == provider.ModuleStarted && a.progress.display != nil:
		fmt.Fprintf(safeWriter{a.progress.display}, "Fetching module %s\n", text.Line(e.Module))
	case e.Kind == provider.ModuleStarted:
		fmt.Fprintf(a.stderr, "Fetching module %s\n", text.Line(e.Module))
	case a.terminal != nil && !a.verbose:
		a.drawBar(e)
	case e.Kind == provider.DownloadStarted && e.Total >= 0:
		fmt.Fprintf(a.stderr, "Downloading %s, %s\n", e.Ref, byteSize(e.Total))
	case e.Kind == provider.DownloadStarted:
		fmt.Fprintf(a.stderr, "Downloading %s\n", e.Ref)
	}
}

func (a *app) drawBar(e provider.Event) {
	p := &a.progress
	bar := p.bars[e.Ref]
	switch {
	case e.Kind == provider.DownloadStarted && bar == nil:
		if p.display == nil {
			p.display = mpb.New(mpb.WithOutput(a.terminal), mpb.WithWidth(30))
			p.bars = map[provider.Ref]*mpb.Bar{}
		}
		name := text.Line(fmt.Sprintf("%s/%s %s %s", e.Ref.Addr.Namespace, e.Ref.Addr.Type, e.Ref.Version, e.Ref.Platform))
		// A bar made with no total stays until it is told to go, and so through the unpacking.
		bar = p.display.AddBar(0,
			mpb.PrependDecorators(decor.Name(name, decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(amount, decor.WCSyncSpaceR)))
		bar.SetTotal(max(e.Total, 0), false)
		p.bars[e.Ref] = bar
	case e.Kind == provider.DownloadProgress && bar != nil:
		bar.SetCurrent(e.Done)
	case e.Kind == provider.DownloadEnded && bar != nil:
		bar.Abort(true)
		delete(p.bars, e.Ref)
	}
}

func amount(s decor.Statistics) string {
	switch {
	case s.Total <= 0:
		return byteSize(s.Current)
	case s.Current >= s.Total:
		return "checking"
	}
	return byteSize(s.Current) + " of " + byteSize(s.Total)
}

// endProgress takes the bars off the terminal.
func (a *app) endProgress() {
	if p := a.progress; p.display != nil {
		for _, bar := range p.bars {
			bar.Abort(true)
		}
		p.display.Wait()
		a.progress = progress{}
	}
}
