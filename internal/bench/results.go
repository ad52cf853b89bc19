package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A measurement is one run.
type measurement struct {
	usage
	// These count what the origin was asked for and sent.
	requests, archives int
	bytes              int64
	// needed is the size of the distinct archives that were asked for.
	needed int64
	// packages is the number of distinct packages that the clients of serve, or the units, took.
	packages int
	// wrote is the part of the output that must be the same for every tool and run.
	wrote files
}

func (m measurement) times(n int) measurement {
	m.Time *= time.Duration(n)
	m.CPU *= time.Duration(n)
	m.requests *= n
	m.archives *= n
	m.bytes *= int64(n)
	return m
}

// A result is one tool's runs of one row. Unless err is set, there is at least one.
type result struct {
	runs      []measurement
	estimated bool
	err       error
}

// results are by row and then by tool.
type results map[string]map[string]*result

func (r *result) add(m measurement, err error) {
	if err == nil && len(r.runs) > 0 {
		err = m.wrote.compare(r.runs[0].wrote, "the first run's")
	}
	r.runs, r.err = append(r.runs, m), err
}

func (r *result) total() (total time.Duration) {
	for _, m := range r.runs {
		total += m.Time
	}
	return total
}

// summary has the median times, and the worst of each other figure.
func (r *result) summary() measurement {
	s := r.runs[0]
	var wall, cpu []time.Duration
	for _, m := range r.runs {
		wall, cpu = append(wall, m.Time), append(cpu, m.CPU)
		s.Memory, s.bytes = max(s.Memory, m.Memory), max(s.bytes, m.bytes)
		s.requests, s.archives = max(s.requests, m.requests), max(s.archives, m.archives)
	}
	s.Time, s.CPU = median(wall), median(cpu)
	return s
}

func median(values []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// compareTools fails each tool that wrote something other than the first did.
func compareTools(byTool map[string]*result, order []string) {
	first := ""
	for _, name := range order {
		r := byTool[name]
		switch {
		case r == nil || r.err != nil || len(r.runs) == 0:
		case first == "":
			first = name
		default:
			r.err = r.runs[0].wrote.compare(byTool[first].runs[0].wrote, first+"'s")
		}
	}
}

// compare names the first difference between f and want, which is whose.
func (f files) compare(want files, whose string) error {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got, ok := f[name]; !ok {
			return fmt.Errorf("%s is missing, and is among %s files", name, whose)
		} else if got != want[name] {
			return fmt.Errorf("%s differs from %s:\n%.2000s\nwant:\n%.2000s", name, whose, got, want[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if _, ok := want[name]; !ok {
			return fmt.Errorf("%s is not among %s files", name, whose)
		}
	}
	return nil
}

// speedup compares tfdeps with the fastest other tool, if both have figures.
func (all results) speedup(row string) (ratio float64, ok bool) {
	var others []time.Duration
	for name, r := range all[row] {
		if name != tfdeps && r.err == nil {
			others = append(others, r.summary().Time)
		}
	}
	ours := all[row][tfdeps]
	if ours == nil || ours.err != nil || len(others) == 0 {
		return 0, false
	}
	return slices.Min(others).Seconds() / ours.summary().Time.Seconds(), true
}

func (all results) failures(rows []row) error {
	var errs []error
	for _, r := range rows {
		for _, name := range r.tools {
			if res := all[r.name][name]; res != nil && res.err != nil {
				errs = append(errs, fmt.Errorf("%s, %s: %w", r.name, name, res.err))
			}
		}
	}
	return errors.Join(errs...)
}
