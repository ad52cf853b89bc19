package text

import (
	"net/url"
	"testing"
)

func TestEscaping(t *testing.T) {
	for _, c := range []struct{ in, line, block string }{
		{"plain é 世", "plain é 世", "plain é 世"},
		{"a\x1b[2Jb\r\x7f", `a\x1b[2Jb\r\x7f`, `a\x1b[2Jb\r\x7f`},
		{"a\n\tb", `a\n\tb`, "a\n\tb"},
		{"\u009b\u202e\u2028", `\u009b\u202e\u2028`, `\u009b\u202e\u2028`},
		{"\x9b", "\ufffd", "\ufffd"},
	} {
		if line, block := Line(c.in), Block(c.in); line != c.line || block != c.block {
			t.Errorf("%q gave %q and %q", c.in, line, block)
		}
	}
}

func TestURLDropsSecrets(t *testing.T) {
	u, _ := url.Parse("https://user:password@example.com:8443/a%2Fb?signature=s#f")
	if got := URL(u); got != "https://example.com:8443/a%2Fb" {
		t.Errorf("got %s", got)
	}
}

func TestNearest(t *testing.T) {
	names := []string{"init", "lock", "mirror", "providers"}
	for in, want := range map[string]string{"inti": "init", "lok": "lock", "miror": "mirror", "provider": "providers", "destroy": "", "": ""} {
		if got := Nearest(in, names); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}
