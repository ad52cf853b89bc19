package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// This file runs the growth section, which compares the CPU time of a job at two
// sizes. dimensions.go lists the jobs.

const (
	growthFamily = "growth"
	// growthFactor is how many times larger the second size is.
	growthFactor = 10
	// growthLimit is how many times the CPU time it may take.
	growthLimit = 15
	// smallRuns is how often the first size is run, since short times vary most.
	smallRuns = 3
)

// A dimension is something that a user can have more of.
type dimension struct {
	name  string
	grows string
	size  int
	// run lays out n of them, and measures each command that they could slow.
	run func(t *trial, n int)
}

// A timing is the CPU time of one step of a trial.
type timing struct {
	step string
	cpu  time.Duration
}

// A growth is one step's CPU time at both sizes.
type growth struct {
	step         string
	small, large time.Duration
}

// selectDimensions returns the dimensions that are named, and the names that are
// left for the other rows. No names mean all dimensions.
func selectDimensions(only []string) (selected []dimension, rest []string) {
	rest = slices.Clone(only)
	for _, d := range allDimensions() {
		selects := func(name string) bool { return name == growthFamily || name == growthFamily+"-"+d.name }
		if len(only) == 0 || slices.ContainsFunc(only, selects) {
			selected = append(selected, d)
		}
		rest = slices.DeleteFunc(rest, selects)
	}
	return selected, rest
}

func dimensionNames() (names []string) {
	for _, d := range allDimensions() {
		names = append(names, growthFamily+"-"+d.name)
	}
	return names
}

// runGrowth prints the table of the dimensions. It goes on past one that fails.
func runGrowth(ctx context.Context, opts options, scratch string, dimensions []dimension) error {
	b := &bench{opts: opts, dir: scratch}
	program, err := b.program(ctx, tfdeps)
	if err != nil {
		return err
	}
	table := tableRow("What grows", "N", "Work", "CPU at N", fmt.Sprintf("CPU at %d N", growthFactor),
		"Ratio", fmt.Sprintf("At most %d times", growthLimit))
	table += "|---|--:|---|--:|--:|--:|---|\n"
	var errs []error
	for _, d := range dimensions {
		log.Printf("%s-%s", growthFamily, d.name)
		growths, err := d.measure(ctx, scratch, program)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s-%s: %w", growthFamily, d.name, err))
			table += tableRow(d.grows, strconv.Itoa(d.size), "", "", "", "", "**failed**")
		}
		table += d.tableRows(growths)
	}
	fmt.Print(table)
	return errors.Join(errs...)
}

func (d dimension) measure(ctx context.Context, scratch, program string) ([]growth, error) {
	small := map[string][]time.Duration{}
	for range smallRuns {
		timings, err := d.try(ctx, scratch, program, d.size)
		if err != nil {
			return nil, err
		}
		for _, t := range timings {
			small[t.step] = append(small[t.step], t.cpu)
		}
	}
	large, err := d.try(ctx, scratch, program, growthFactor*d.size)
	if err != nil {
		return nil, err
	}
	var growths []growth
	for _, t := range large {
		growths = append(growths, growth{t.step, median(small[t.step]), t.cpu})
	}
	return growths, nil
}

func (d dimension) tableRows(growths []growth) string {
	var b strings.Builder
	grows, size := d.grows, strconv.Itoa(d.size)
	for _, g := range growths {
		verdict := "yes"
		if g.large > growthLimit*g.small {
			verdict = "**no**"
		}
		ratio := formatRatio(g.large.Seconds() / g.small.Seconds())
		b.WriteString(tableRow(grows, size, g.step, formatTime(g.small), formatTime(g.large), ratio, verdict))
		grows, size = "", ""
	}
	return b.String()
}

// A trial is one dimension at one size, with a registry, a store and a working
// folder of its own. After a failure its methods do nothing.
type trial struct {
	ctx     context.Context
	tool    *tool
	work    string
	timings []timing
	err     error
}

func (d dimension) try(ctx context.Context, scratch, program string, n int) (_ []timing, err error) {
	dir, err := os.MkdirTemp(scratch, "trial-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	registry, err := registrytest.New(registrytest.Options{})
	if err != nil {
		return nil, err
	}
	defer registry.Close()
	t := &trial{
		ctx:  ctx,
		tool: &tool{bench: &bench{dir: dir, registry: registry}, name: tfdeps, program: program, home: dir},
		work: filepath.Join(dir, "work"),
	}
	t.err = files{"cli.tfrc": registry.CLIConfig(), "origin.pem": string(registry.CertPEM())}.write(dir)
	d.run(t, n)
	return t.timings, t.err
}

func (t *trial) write(f files) {
	if t.err == nil {
		t.err = f.write(t.work)
	}
}

func (t *trial) read(name string) string {
	var data []byte
	if t.err == nil {
		data, t.err = os.ReadFile(filepath.Join(t.work, name))
	}
	return string(data)
}

func (t *trial) publish(release registrytest.Release) {
	if t.err != nil {
		return
	}
	published, err := t.tool.registry.Publish(release)
	t.err = err
	t.tool.published = append(t.tool.published, published)
}

func (t *trial) publishModule(addr, version string, content files) {
	if t.err == nil {
		module := registrytest.Module{Addr: addr, Version: version, Archive: registrytest.Archive{Files: content}}
		_, t.err = t.tool.registry.PublishModule(module)
	}
}

// start runs tfdeps with the words of a command line.
func (t *trial) start(line string) (*process, error) {
	argv := append([]string{t.tool.program}, strings.Fields(line)...)
	return startProcess(t.ctx, t.tool.dir, t.work, t.tool.env(coldStore), argv...)
}

// measure runs a command, which must succeed and print want. A step with no name
// only prepares for the others, and is not reported.
func (t *trial) measure(step, line, want string) { t.runStep(step, line, want, false) }

// measureFindings runs a command that must report findings, and print want.
func (t *trial) measureFindings(step, line, want string) { t.runStep(step, line, want, true) }

func (t *trial) runStep(step, line, want string, findings bool) {
	if t.err != nil {
		return
	}
	p, err := t.start(line)
	if err != nil {
		t.err = err
		return
	}
	<-p.done
	wantStatus := 0
	if findings {
		wantStatus = 2
	}
	t.note(step, p, wantStatus)
	if t.err == nil && !bytes.Contains(p.output(), []byte(want)) {
		t.err = commandError(p.argv, fmt.Errorf("it did not print %q", want), p.output())
	}
}

// note records the CPU time of a process that has ended.
func (t *trial) note(step string, p *process, wantStatus int) {
	used, err := p.usage()
	if err == nil && used.Status != wantStatus {
		err = fmt.Errorf("its exit status is %d, and not %d", used.Status, wantStatus)
	}
	if err != nil {
		t.err = commandError(p.argv, err, p.output())
	}
	if step != "" {
		t.timings = append(t.timings, timing{step, used.CPU})
	}
}

// measureServe serves a mirror to a client that takes each of the packages once.
func (t *trial) measureServe(step, mirror string, packages []registrytest.Package) {
	if t.err != nil {
		return
	}
	p, err := t.start("serve -offline -listen=127.0.0.1:0 " + mirror)
	if err != nil {
		t.err = err
		return
	}
	address, err := t.tool.awaitAddress(p)
	if err == nil {
		err = takeAll(t.ctx, "http://"+address, packages)
	}
	p.interrupt()
	<-p.done
	t.note(step, p, 0)
	t.err = errors.Join(err, t.err)
}

// takeAll asks a mirror for each package's document and archive.
func takeAll(ctx context.Context, origin string, packages []registrytest.Package) error {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	for _, pkg := range packages {
		folder := origin + "/" + pkg.Ref.Addr.String() + "/"
		if err := expectReply(ctx, client, folder+pkg.Ref.Version.String()+".json", []byte(pkg.H1)); err != nil {
			return err
		}
		if err := expectReply(ctx, client, folder+pkg.Ref.Filename(), pkg.Zip); err != nil {
			return err
		}
	}
	return nil
}

func expectReply(ctx context.Context, client *http.Client, url string, want []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && !bytes.Contains(body, want) {
		err = fmt.Errorf("%s answered %s, and not with what was published: %.200q", url, resp.Status, body)
	}
	return err
}
