package modaddr

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// A Pattern is an entry of a policy's list of modules. It is read in two ways, so that
// any doubt counts against a call: see [Pattern.Allows] and [Pattern.Denies].
type Pattern struct {
	// places has one member for each public registry if the pattern names no host.
	places []Place
	// open says that the pattern ends in "*". With no places, it matches everything.
	open bool
}

// ParsePattern reads a module's address with no query, whose last parts may be "*".
func ParsePattern(s string) (Pattern, error) {
	p, err := parsePattern(s)
	if err != nil {
		return Pattern{}, fmt.Errorf("invalid module pattern %q: %w", scrubAddress(s), err)
	}
	return p, nil
}

// filler stands for a "*" while a pattern is parsed as an address.
const filler = "0wildcard0"

func parsePattern(s string) (Pattern, error) {
	fixed := s
	for strings.HasSuffix(fixed, "/*") {
		fixed = strings.TrimSuffix(fixed, "/*")
	}
	p := Pattern{open: fixed != s}
	switch {
	case fixed == "*":
		return Pattern{open: true}, nil
	case strings.Contains(s, "?"):
		return p, errors.New(`a pattern covers every version and ref, so leave out the "?" and what follows`)
	case strings.Contains(fixed, "*"):
		return p, errors.New(`a "*" may only replace the last parts of the path, and only whole ones`)
	}
	for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		source, err := p.example(fixed, dialect)
		if err != nil {
			return p, err
		}
		place, err := source.Place()
		if err != nil {
			return p, err
		}
		isFiller := func(name string) bool { return name == filler }
		place.names = slices.DeleteFunc(place.names, isFiller)
		place.subdir = slices.DeleteFunc(place.subdir, isFiller)
		p.places = append(p.places, place)
	}
	return p, nil
}

// example returns an address that starts with the fixed part of a pattern, and has
// fillers for the rest.
func (p Pattern) example(fixed string, dialect provider.Dialect) (Source, error) {
	first, _, _ := strings.Cut(fixed, "/")
	hasHost := strings.Contains(first, ".")
	candidates := []string{fixed}
	if p.open {
		one := "/" + filler
		candidates = []string{fixed + one, fixed + one + one, fixed + one + one + one}
	}
	for _, candidate := range candidates {
		source, err := parseSource(candidate, dialect)
		switch {
		case err != nil:
		case source.Kind == Local:
			return source, errors.New("a local path is a part of its caller, and no rule applies to it")
		case source.Kind == Package || hasHost || strings.Count(strings.Split(candidate, "//")[0], "/") == 2:
			return source, nil
		}
	}
	return Source{}, errors.New(`write it as a module's source, such as "acme/vpc/aws", "acme/*" or ` +
		`"git::https://example.com/platform/*"`)
}

// Allows reports whether a place is certainly one that the pattern names. The getter,
// the scheme, the port and the letter case of the path must all agree.
func (p Pattern) Allows(at Place) bool {
	return len(p.places) == 0 || slices.ContainsFunc(p.places, func(named Place) bool {
		switch {
		case named.getter != at.getter || named.scheme != at.scheme || named.host != at.host || named.port != at.port:
			return false
		case len(named.subdir) > 0:
			return slices.Equal(named.names, at.names) && p.isWithin(at.subdir, named.subdir)
		case p.open || named.getter == "file":
			return p.isWithin(at.names, named.names)
		}
		return slices.Equal(named.names, at.names)
	})
}

// AllowsSomeOf reports whether the pattern allows the package at a place, or any folder in it.
func (p Pattern) AllowsSomeOf(at Place) bool {
	return p.Allows(at) || slices.ContainsFunc(p.places, func(named Place) bool {
		inside := at
		inside.subdir = named.subdir
		if at.getter == "file" && len(at.names) <= len(named.names) { // It has its subdirectory among its names.
			inside.names = slices.Concat(at.names, named.names[len(at.names):], []string{filler})
		} else if p.open {
			inside.subdir = slices.Concat(named.subdir, []string{filler})
		}
		return p.Allows(inside)
	})
}

// isWithin reports whether names starts with outer, and goes on if the pattern ends in "*".
func (p Pattern) isWithin(names, outer []string) bool {
	if len(names) < len(outer) || p.open && len(names) == len(outer) {
		return false
	}
	return slices.Equal(names[:len(outer)], outer)
}

// Denies reports whether a place may be one that the pattern names, or lie below one, by
// whatever getter and scheme it is reached.
func (p Pattern) Denies(at Place) bool {
	return len(p.places) == 0 || slices.ContainsFunc(p.places, func(named Place) bool {
		samePort := named.port == at.port || named.port == "" || at.port == "" && named.scheme != at.scheme
		if !samePort || named.looseHost() != at.looseHost() {
			return false
		}
		denied := looseNames(strings.Join(slices.Concat(named.names, named.subdir), "/"))
		names := looseNames(strings.Join(at.names, "/"))
		// A registry's own download URL works as an HTTP pointer.
		if i := slices.Index(names, "modules"); named.getter == "" && at.getter != "" && i >= 0 {
			if mayStartWith(names[i+1:], nil, denied) {
				return true
			}
		}
		return mayStartWith(names, at.subdir, denied)
	})
}

// mayStartWith reports whether a path and its subdirectory, which may be a glob, start with some names.
func mayStartWith(names, subdir, start []string) bool {
	all := slices.Concat(names, splitPath(strings.ToLower(strings.Join(subdir, "/"))))
	if len(all) < len(start) {
		return false
	}
	for i, name := range start {
		if slices.Equal(looseNames(all[i]), []string{name}) {
			continue
		}
		isGlob := i >= len(names)
		if matches, _ := path.Match(all[i], name); !isGlob || !matches {
			return false
		}
	}
	return true
}

// looseHost gives one name to the hosts that serve the same repositories or buckets.
func (p Place) looseHost() string {
	if strings.HasSuffix(p.host, ".vpce.amazonaws.com") {
		return s3Host
	}
	switch p.host {
	case "ssh.github.com", "codeload.github.com":
		return "github.com"
	case "altssh.gitlab.com", "altssh.bitbucket.org":
		return strings.TrimPrefix(p.host, "altssh.")
	}
	return strings.TrimPrefix(p.host, "www.")
}
