package text

import "strings"

// CodeSpan returns s as Markdown in which no markup has any effect. It escapes
// backticks as [Line] does line breaks, so that nothing in s can end the span.
func CodeSpan(s string) string {
	return "`" + strings.ReplaceAll(Line(s), "`", `\x60`) + "`"
}
