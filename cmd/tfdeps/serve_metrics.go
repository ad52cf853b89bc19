package main

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/mirror"
)

// serveMetrics counts a handler's events, and writes them in Prometheus's text format.
// The format is a line for each number, and Prometheus's library would slow every start.
// All label values are fixed words or numbers, so none needs escaping.
type serveMetrics struct {
	mu  sync.Mutex
	all []*metric

	requests, hits, misses, sent, refusals *metric
	upstreamTime, upstreamErrors, fetched  *metric
	evictions, evicted, folderSize         *metric
	reloads, reloadOK                      *metric
}

// A metric holds a series for each set of labels, by the text between the braces.
type metric struct {
	name, kind, help string
	series           map[string]*series
}

type series struct {
	value float64 // For a histogram it is the sum.
	// These are for a histogram: how many observations there were in all, and up to each bound.
	count   int
	buckets [len(upstreamBounds)]int
}

// upstreamBounds are in seconds. They reach from a lookup nearby to a large archive on a slow link.
var upstreamBounds = [...]float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}

func newServeMetrics() *serveMetrics {
	m := &serveMetrics{}
	declare := func(name, kind, help string, labelSets ...string) *metric {
		declared := &metric{"tfdeps_serve_" + name, kind, help, map[string]*series{}}
		for _, labels := range labelSets { // A series that starts at zero shows its first rise.
			declared.with(labels)
		}
		m.all = append(m.all, declared)
		return declared
	}
	var kinds, operations []string
	for _, subject := range []string{"provider", "module"} {
		kinds = append(kinds, label("kind", subject))
		operations = append(operations, operationLabels(subject, false), operationLabels(subject, true))
	}
	m.requests = declare("requests_total", "counter", "Requests that were answered.")
	m.hits = declare("cache_hits_total", "counter", "Archives that were sent from the folder.", kinds...)
	m.misses = declare("cache_misses_total", "counter", "Archives that were sent after a download.", kinds...)
	m.sent = declare("sent_bytes_total", "counter", "Bytes in the bodies of replies.", kinds...)
	m.refusals = declare("refusals_total", "counter", "Requests that were refused.",
		label("reason", "token"), label("reason", "private"), label("reason", "policy"))
	m.upstreamTime = declare("upstream_duration_seconds", "histogram", "Time that the sources took.", operations...)
	m.upstreamErrors = declare("upstream_errors_total", "counter", "Failures of the sources.", operations...)
	m.fetched = declare("upstream_bytes_total", "counter", "Bytes in the archives that were fetched.", kinds...)
	m.evictions = declare("evictions_total", "counter", "Archives that were evicted.", kinds...)
	m.evicted = declare("evicted_bytes_total", "counter", "Bytes in the archives that were evicted.", kinds...)
	m.folderSize = declare("folder_bytes", "gauge", "Size of the folder, if it has a limit.")
	m.reloads = declare("reloads_total", "counter", "Reloads of the settings.",
		label("result", "ok"), label("result", "error"))
	m.reloadOK = declare("last_reload_successful", "gauge", "Whether the settings are those of the files.")
	m.reloadOK.with("").value = 1
	return m
}

func label(name, value string) string { return name + `="` + value + `"` }

func operationLabels(subject string, archive bool) string {
	if archive {
		return label("kind", subject) + "," + label("operation", "download")
	}
	return label("kind", subject) + "," + label("operation", "lookup")
}

func (m *metric) with(labels string) *series {
	if m.series[labels] == nil {
		m.series[labels] = &series{}
	}
	return m.series[labels]
}

func (s *series) observe(took time.Duration) {
	s.value += took.Seconds()
	s.count++
	for i, bound := range upstreamBounds {
		if took.Seconds() <= bound {
			s.buckets[i]++
		}
	}
}

func (m *serveMetrics) observe(e mirror.HandlerEvent) {
	kind := label("kind", string(e.Subject))
	m.mu.Lock()
	defer m.mu.Unlock()
	switch e.Kind {
	case mirror.EventRequest:
		m.requests.with(label("code", strconv.Itoa(e.Status))+","+kind).value++
		m.sent.with(kind).value += float64(e.Bytes)
		switch e.Outcome {
		case mirror.OutcomeHit:
			m.hits.with(kind).value++
		case mirror.OutcomeMiss:
			m.misses.with(kind).value++
		case mirror.OutcomeToken, mirror.OutcomePrivate, mirror.OutcomePolicy:
			m.refusals.with(label("reason", string(e.Outcome))).value++
		}
	case mirror.EventUpstream:
		operation := operationLabels(string(e.Subject), e.Archive)
		m.upstreamTime.with(operation).observe(e.Duration)
		m.fetched.with(kind).value += float64(e.Bytes)
		if e.Outcome == mirror.OutcomeError {
			m.upstreamErrors.with(operation).value++
		}
	case mirror.EventEvicted:
		m.evictions.with(kind).value++
		m.evicted.with(kind).value += float64(e.Bytes)
	case mirror.EventMeasured:
		m.folderSize.with("").value = float64(e.Bytes)
	}
}

func (m *serveMetrics) reloaded(ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ok {
		m.reloads.with(label("result", "ok")).value++
		m.reloadOK.with("").value = 1
	} else {
		m.reloads.with(label("result", "error")).value++
		m.reloadOK.with("").value = 0
	}
}

func (m *serveMetrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	var page bytes.Buffer // A slow reader must not hold the lock.
	m.mu.Lock()
	for _, one := range m.all {
		one.write(&page)
	}
	m.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = page.WriteTo(w)
}

func (m *metric) write(page *bytes.Buffer) {
	if len(m.series) == 0 {
		return
	}
	line := func(suffix, labels string, value float64) {
		if labels != "" {
			labels = "{" + labels + "}"
		}
		fmt.Fprintf(page, "%s%s%s %s\n", m.name, suffix, labels, strconv.FormatFloat(value, 'f', -1, 64))
	}
	fmt.Fprintf(page, "# HELP %s %s\n# TYPE %s %s\n", m.name, m.help, m.name, m.kind)
	for _, labels := range slices.Sorted(maps.Keys(m.series)) {
		s := m.series[labels]
		if m.kind != "histogram" {
			line("", labels, s.value)
			continue
		}
		for i, bound := range upstreamBounds {
			line("_bucket", labels+","+label("le", fmt.Sprint(bound)), float64(s.buckets[i]))
		}
		line("_bucket", labels+","+label("le", "+Inf"), float64(s.count))
		line("_sum", labels, s.value)
		line("_count", labels, float64(s.count))
	}
}
