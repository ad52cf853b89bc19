package httpx

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A netrc holds logins by machine name in lower case. The default is under "".
type netrc map[string]*login

type login struct{ user, password string }

// header returns the Authorization header for a host and optional port, or "".
func (n netrc) header(host string) string {
	l := cmp.Or(n[strings.ToLower(host)], n[""])
	if l == nil || *l == (login{}) {
		return ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(l.user+":"+l.password))
}

func loadNetrc(vars env.List) (netrc, error) {
	home := vars.Get("HOME")
	name := ".netrc"
	if runtime.GOOS == "windows" {
		home = cmp.Or(home, vars.Get("USERPROFILE"))
		name = "_netrc"
	}
	path := vars.Get("NETRC")
	if path == "" && home == "" {
		return nil, nil
	}
	data, err := limits.ReadNamed(cmp.Or(path, filepath.Join(home, name)), limits.Settings)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return parseNetrc(string(data)), err
}

var (
	netrcWord   = lazyregexp.New(`"(?:[^"\\]|\\.)*"|\S+`)
	netrcEscape = lazyregexp.New(`\\(.)`)
)

// parseNetrc skips what it does not know. A machine's first entry wins.
func parseNetrc(src string) netrc {
	p := netrcParser{logins: netrc{}, current: &login{}}
	for line := range strings.Lines(text.TrimBOM(src)) {
		if p.inMacro {
			p.inMacro = strings.TrimSpace(line) != ""
			continue
		}
		for _, word := range netrcWord.FindAllString(line, -1) {
			startsComment := p.keyword == "" && word[0] == '#'
			if p.inMacro || startsComment {
				break
			}
			p.take(word)
		}
	}
	return p.logins
}

type netrcParser struct {
	logins  netrc
	current *login
	keyword string // This keyword is waiting for its value.
	inMacro bool   // A macro runs to the next blank line.
}

func (p *netrcParser) take(word string) {
	quoted := len(word) > 1 && word[0] == '"' && word[len(word)-1] == '"'
	if quoted {
		word = netrcEscape.ReplaceAllString(word[1:len(word)-1], "$1")
	}
	keyword := p.keyword
	p.keyword = ""
	switch {
	case keyword == "machine":
		p.begin(strings.ToLower(cmp.Or(word, " "))) // An empty name must not stand for the default.
	case keyword == "login":
		p.current.user = word
	case keyword == "password":
		p.current.password = word
	case keyword != "": // The value of "account" is not used.
	case word == "default":
		p.begin("")
	case word == "macdef":
		p.inMacro = true
	case word == "machine" || word == "login" || word == "password" || word == "account":
		p.keyword = word
	}
}

func (p *netrcParser) begin(machine string) {
	p.current = &login{}
	if p.logins[machine] == nil {
		p.logins[machine] = p.current
	}
}
