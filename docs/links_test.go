// Package docs_test checks that the pages of the manual fit together.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

var readme = filepath.Join("..", "README.md")

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(pages(t), readme) {
		for _, target := range links(t, page) {
			name, anchor, _ := strings.Cut(target, "#")
			file := page
			if name != "" {
				file = filepath.Join(filepath.Dir(page), name)
			}
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.Contains(anchors(t, file), anchor) {
				t.Errorf("%s links to %s, but there is no such heading", page, target)
			}
		}
	}
}

func TestTheReadmeHasARowForEveryPage(t *testing.T) {
	_, table, _ := strings.Cut(prose(t, readme), "## Manual")
	for _, page := range pages(t) {
		if !strings.Contains(table, "](docs/"+page+")") {
			t.Errorf("the README's table of pages lacks %s", page)
		}
	}
}

func pages(t *testing.T) []string {
	t.Helper()
	names, err := filepath.Glob("*.md")
	if err != nil || len(names) == 0 {
		t.Fatalf("found the pages %v: %v", names, err)
	}
	return names
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

// links returns the targets of a page's links, except those on the web.
func links(t *testing.T, page string) []string {
	t.Helper()
	var targets []string
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, page), ""), -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors returns the names that GitHub gives to a page's headings. A repeated one gets a number.
func anchors(t *testing.T, page string) []string {
	t.Helper()
	var names []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		name := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		name = strings.ReplaceAll(name, " ", "-")
		repeats := seen[name]
		seen[name]++
		if repeats > 0 {
			name += "-" + strconv.Itoa(repeats)
		}
		names = append(names, name)
	}
	return names
}
