package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
)

// A safeWriter shows control characters rather than letting a terminal act on
// them. Everything that the program prints goes through one.
type safeWriter struct{ w io.Writer }

func (s safeWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(s.w, text.Block(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// printJSON prints the run's one JSON document.
func printJSON[T any](a *app, document T) error { return printJSONWith(a, "  ", document) }

// printJSONWith prints the document on one line if indent is empty.
func printJSONWith[T any](a *app, indent string, document T) error {
	a.printed = true
	return writeJSON(a.rawStdout, indent, document)
}

// saveJSON writes the run's one JSON document to the file of -json-into, if that was given.
func saveJSON[T any](a *app, document T) error {
	if a.jsonInto == "" {
		return nil
	}
	file, err := os.Create(a.path(a.jsonInto)) // It may be a pipe, so it is not replaced.
	a.jsonInto = ""
	if err != nil {
		return fmt.Errorf("-json-into: %w", err)
	}
	return errors.Join(writeJSON(file, "  ", document), file.Close())
}

func writeJSON[T any](w io.Writer, indent string, document T) error {
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// JSON allows some characters in strings that a terminal would act on.
	var safe strings.Builder
	for _, r := range data.String() {
		if r != '\n' && text.Unsafe(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return err
}

// show prints a result: as JSON, or else its warnings and what forPeople writes.
func show[T any](a *app, result T, warnings []string, forPeople func(w io.Writer)) error {
	a.endProgress()
	if err := saveJSON(a, result); err != nil {
		return err
	}
	if a.json {
		return printJSON(a, result)
	}
	a.warn("", warnings)
	forPeople(a.stdout)
	return nil
}

// quietly runs a command. With -quiet, its report is held back, and is shown only
// if the command ends with findings or an error.
func (a *app) quietly(run func() error) error {
	if !a.quiet || a.answers {
		return run()
	}
	var held strings.Builder
	stdout := a.stdout
	a.stdout = &held
	err := run()
	a.stdout = stdout
	if err != nil {
		fmt.Fprint(stdout, held.String())
	}
	return err
}

func (a *app) warn(prefix string, warnings []string) {
	for _, w := range warnings {
		fmt.Fprintf(a.stderr, "Warning: %s%s\n", prefix, text.Line(w))
	}
}

// byteSize returns a size in decimal units.
func byteSize(n int64) string {
	size, unit := float64(n), "B"
	for _, larger := range []string{"kB", "MB", "GB", "TB"} {
		if size >= 1000 {
			size, unit = size/1000, larger
		}
	}
	if unit == "B" {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.1f %s", size, unit)
}
