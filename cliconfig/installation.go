package cliconfig

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

func (l *loader) decodeInstallation(n *node) {
	if n.name != "provider_installation" {
		l.warn(l.place(n), n.name+" is ignored, as it is by the real tools; write it in lower case")
		return
	}
	for _, body := range l.blocks(n) {
		if !l.tolerate("the block", func() { l.once(body, "provider_installation block") }) {
			continue
		}
		l.config.Explicit = true
		l.config.origins["provider_installation"] = l.place(body)
		isNoObject := func(item *node) bool { return item.kind != objectNode }
		onlyObjects := len(body.items) > 0 && !slices.ContainsFunc(body.items, isNoObject)
		if n.form == asJSON && onlyObjects {
			l.failf(body, `the real tools misread methods that are plain JSON objects; `+
				`put each in an array, as in "direct": [{}]`)
		}
		// Leaving out a method allows no source that the others do not.
		for _, method := range body.items {
			l.tolerate("the method", func() { l.decodeMethods(method) })
		}
	}
}

// decodeMethods decodes one item of provider_installation, which in JSON may hold several blocks.
func (l *loader) decodeMethods(method *node) {
	for _, block := range l.blocks(method) {
		if method.name == "dev_overrides" {
			l.decodeDevOverrides(block)
		} else {
			l.tolerate("the method", func() { l.decodeMethod(MethodKind(method.name), block) })
		}
	}
}

func (l *loader) decodeMethod(kind MethodKind, block *node) {
	m := Method{
		Kind:    kind,
		Origin:  l.place(block),
		Include: l.patterns(block, "include"),
		Exclude: l.patterns(block, "exclude"),
	}
	tofu := l.Dialect == provider.Tofu
	switch {
	case kind == Direct:
	case kind == FilesystemMirror:
		path, arg := l.required(block, kind, "path")
		m.Location = l.path(arg, l.Dir, path)
	case kind == NetworkMirror:
		m.Location = l.mirrorURL(l.required(block, kind, "url"))
		m.TrustAllHashes = tofu && l.bool(block.argument("trust_all_hashes"))
	case kind == OCIMirror && tofu:
		template, arg := l.required(block, kind, "repository_template")
		m.Location = template
		l.check(arg, checkTemplate(template, m.Include))
	case kind == OCIMirror:
		l.check(block, errOtherDialect)
	default:
		l.failf(block, "unknown installation method %q; "+
			"the methods are dev_overrides, direct, filesystem_mirror, network_mirror and, for tofu, oci_mirror", kind)
	}
	if tofu && (kind == Direct || kind == NetworkMirror) {
		m.DownloadRetries = l.retries(block.argument("download_retry_count"))
	}
	if l.err != nil {
		return
	}
	l.config.Methods = append(l.config.Methods, m)
}

func (l *loader) patterns(block *node, name string) (patterns []provider.Pattern) {
	for _, item := range l.strings(block, name) {
		p, err := provider.ParsePattern(item.text, l.Dialect)
		if l.check(item, err) {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func (l *loader) mirrorURL(raw string, arg *node) string {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" {
		l.failf(arg, `the url of a network_mirror must be an https URL with a host, `+
			`such as "https://mirror.example.com/providers/"`)
		return ""
	}
	if !strings.HasSuffix(u.EscapedPath(), "/") {
		if u.Path != "" {
			l.warn(l.place(arg), "a final slash was added to "+text.URL(u)+"; add it to the file, "+
				"because terraform and tofu drop the last part of the path without it")
		}
		u.RawPath = u.EscapedPath() + "/"
		u.Path += "/"
	}
	return u.String()
}

func (l *loader) decodeDevOverrides(block *node) {
	if len(l.config.Methods) > 0 {
		l.failf(block, "dev_overrides must come before the other installation methods")
	}
	for _, n := range block.items {
		l.tolerate("the override", func() { l.decodeDevOverride(n) })
	}
}

func (l *loader) decodeDevOverride(n *node) {
	addr, err := provider.ParseAddr(n.name, l.Dialect)
	l.check(n, err)
	dir := l.string(n)
	if l.Dialect != provider.Tofu {
		dir = os.Expand(dir, func(name string) string {
			value, set := l.env.Lookup(name)
			if !set {
				l.failf(n, "the folder for %s uses the environment variable %s, which is not set", addr, name)
			}
			return value
		})
	}
	dir = l.path(n, l.Dir, dir)
	if l.err != nil {
		return
	}
	l.config.DevOverrides[addr] = dir
	l.config.origins[overrideSetting(addr)] = l.place(n)
}
