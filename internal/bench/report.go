package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// describe says what was measured, and on what.
func (b *bench) describe(ctx context.Context) string {
	var versions, providers []string
	for _, name := range b.opts.tools {
		cmd := exec.CommandContext(ctx, b.tools[name].program, "version")
		cmd.Dir, cmd.Env = b.dir, b.tools[name].env(coldStore)
		out, err := output(cmd)
		if err != nil {
			out = name + " of unknown version"
		}
		first, _, _ := strings.Cut(out, "\n")
		versions = append(versions, first)
	}
	for _, p := range b.published {
		providers = append(providers, fmt.Sprintf("%s %s (%s)", p.Addr.Type, p.Version, formatBytes(p.Current().Size)))
	}
	text := fmt.Sprintf("- Machine: %s/%s, %d cores%s; the origin shares them\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), processor())
	text += fmt.Sprintf("- Tools: %s\n", strings.Join(versions, "; "))
	text += fmt.Sprintf("- Archives: %s\n", strings.Join(providers, ", "))
	text += fmt.Sprintf("- Link: %s a request, %s/s in all\n", formatTime(linkLatency), formatBytes(linkRate))
	if b.opts.small {
		text += "- This is a small run: the targets are set for the full one\n"
	}
	return text
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	if m := regexp.MustCompile(`(?m)^model name\s*: (.+)$`).FindSubmatch(info); m != nil {
		return " of " + string(m[1])
	}
	return ""
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// figures returns a table with a line for each row and tool.
func (all results) figures(rows []row) string {
	var b strings.Builder
	b.WriteString(tableRow("Row", "Work", "Tool", "Runs", "Time", "CPU", "Peak memory",
		"Requests", "Archives", "Fetched", "Speed-up"))
	b.WriteString("|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range rows {
		name, title := r.name, r.title
		for _, tool := range r.tools {
			res := all[r.name][tool]
			if res == nil {
				continue
			}
			speedup := ""
			if ratio, ok := all.speedup(r.name); ok && tool == tfdeps {
				speedup = formatRatio(ratio)
			}
			b.WriteString(tableRow(append(append([]string{name, title, tool}, res.cells()...), speedup)...))
			name, title = "", ""
		}
	}
	b.WriteString("\nTimes are medians; the other figures are the worst of the runs. " +
		"The speed-up is against the fastest other tool.\n" +
		"An estimate is one root's figures times the number of roots.\n")
	return b.String()
}

func (r *result) cells() []string {
	if r.err != nil {
		return []string{"**failed**", "", "", "", "", "", ""}
	}
	m, runs := r.summary(), strconv.Itoa(len(r.runs))
	if r.estimated {
		runs = "estimate"
	}
	return []string{
		runs,
		formatTime(m.Time),
		formatTime(m.CPU),
		formatBytes(m.Memory),
		strconv.Itoa(m.requests),
		strconv.Itoa(m.archives),
		formatBytes(m.bytes),
	}
}

// targets returns a table that says which targets tfdeps met, if it ran.
func (all results) targets(rows []row) string {
	var b strings.Builder
	for _, r := range rows {
		if all[r.name][tfdeps] == nil {
			continue
		}
		for _, t := range r.must {
			b.WriteString(all.targetRow(r.name, "must", t))
		}
		for _, t := range r.aims {
			b.WriteString(all.targetRow(r.name, "aim", t))
		}
	}
	if b.Len() == 0 {
		return ""
	}
	return tableRow("Row", "Kind", "Target", "Reached", "Met") + "|---|---|---|--:|---|\n" + b.String()
}

func (all results) targetRow(row, kind string, t target) string {
	ours := all[row][tfdeps]
	if ours.err != nil {
		return tableRow(row, kind, t.text, "", "**failed**")
	}
	figure, met := t.judge(ours.summary(), row, all)
	verdict := "**no**"
	if figure == "" {
		verdict = "not measured"
	} else if met {
		verdict = "yes"
	}
	return tableRow(row, kind, t.text, figure, verdict)
}

// formatNumber gives about three digits, and never an exponent.
func formatNumber(x float64) string {
	decimals := 0
	if x < 10 {
		decimals = 2
	} else if x < 100 {
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func formatRatio(x float64) string { return formatNumber(x) + "×" }

func formatTime(d time.Duration) string {
	if d < time.Second {
		return formatNumber(d.Seconds()*1000) + " ms"
	}
	return formatNumber(d.Seconds()) + " s"
}

func formatBytes(n int64) string {
	switch {
	case n == 0:
		return "0"
	case n < megabyte:
		return formatNumber(float64(n)/1000) + " kB"
	}
	return formatNumber(float64(n)/megabyte) + " MB"
}
