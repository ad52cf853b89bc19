package main

import (
	"fmt"
	"strconv"
	"time"
)

// A target is a figure that tfdeps should reach in a row.
type target struct {
	text string
	// judge gives the figure that was reached, or "" if it was not measured.
	judge func(ours measurement, row string, all results) (figure string, met bool)
}

// speedup is against the fastest of the row's other tools.
func speedup(least float64) target {
	return target{fmt.Sprintf("%g times as fast", least), func(_ measurement, row string, all results) (string, bool) {
		ratio, ok := all.speedup(row)
		if !ok {
			return "", false
		}
		return formatRatio(ratio), ratio >= least
	}}
}

func faster() target {
	t := speedup(1)
	t.text = "faster"
	return t
}

func timeUnder(limit time.Duration) target {
	return target{"under " + formatTime(limit), func(m measurement, _ string, _ results) (string, bool) {
		return formatTime(m.Time), m.Time < limit
	}}
}

func timesOf(most float64, other string) target {
	description := fmt.Sprintf("at most %g times %s", most, other)
	return target{description, func(m measurement, _ string, all results) (string, bool) {
		ratio := m.Time.Seconds() / all[other][tfdeps].summary().Time.Seconds()
		return formatRatio(ratio), ratio <= most
	}}
}

// timesTheLink is against the time that the link needs to carry the archives, each once.
func timesTheLink(most float64) target {
	description := fmt.Sprintf("at most %g times the link's time", most)
	return target{description, func(m measurement, _ string, _ results) (string, bool) {
		ratio := m.Time.Seconds() / (float64(m.needed) / linkRate)
		return formatRatio(ratio), ratio <= most
	}}
}

func memoryUnder(megabytes int64) target {
	return target{fmt.Sprintf("under %d MB", megabytes), func(m measurement, _ string, _ results) (string, bool) {
		if m.Memory == 0 {
			return "", false
		}
		return formatBytes(m.Memory), m.Memory < megabytes*megabyte
	}}
}

func noRequests() target {
	return target{"no request", func(m measurement, _ string, _ results) (string, bool) {
		return strconv.Itoa(m.requests), m.requests == 0
	}}
}

func noArchives() target {
	return target{"no archive fetched", func(m measurement, _ string, _ results) (string, bool) {
		return strconv.Itoa(m.archives), m.archives == 0
	}}
}

func requestsOf(other string) target {
	return target{"the requests of " + other, func(m measurement, _ string, all results) (string, bool) {
		limit := all[other][tfdeps].summary().requests
		return fmt.Sprintf("%d against %d", m.requests, limit), m.requests <= limit
	}}
}

func eachArchiveOnce() target {
	return target{"one origin download for each package", func(m measurement, _ string, _ results) (string, bool) {
		return fmt.Sprintf("%d for %d", m.archives, m.packages), m.archives == m.packages
	}}
}
