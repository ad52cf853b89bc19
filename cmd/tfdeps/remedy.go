package main

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A finding is one of audit's, with the shell commands of its remedy, if it has any.
type finding struct {
	audit.Finding
	Commands []string `json:"commands,omitempty"`
}

func (f finding) print(w io.Writer, label string) {
	fmt.Fprintf(w, "%s [%s] %s.\n  %s\n", label, f.Code, text.Line(strings.TrimSuffix(f.Message, ".")), text.Line(f.Remedy))
	for _, c := range f.Commands {
		fmt.Fprintf(w, "  Run: %s\n", text.Line(c))
	}
}

// A mender words remedies for one root module, to be run where the audit was.
type mender struct {
	*app
	dir    string
	opts   tfdeps.AuditOptions
	result *tfdeps.AuditResult

	isMirrored, isStateOnly map[provider.Addr]bool
}

func newMender(a *app, dir string, opts tfdeps.AuditOptions, result *tfdeps.AuditResult) mender {
	isMirrored := lists.Set(result.MirrorOnly)
	for _, p := range result.Providers {
		if p.FromMirror {
			isMirrored[p.Addr] = true
		}
	}
	return mender{a, dir, opts, result, isMirrored, lists.Set(result.StateOnly)}
}

func (m mender) withCommands(findings []audit.Finding) []finding {
	all := make([]finding, len(findings))
	for i, f := range findings {
		all[i] = finding{f, m.commands(f)}
	}
	return all
}

func (m mender) commands(f audit.Finding) []string {
	addr := f.Addr.String()
	switch f.Code {
	case audit.UnsignedHash:
		if f.Fixable {
			return []string{m.fix()}
		}
	case audit.NotLocked, audit.NoHashes:
		return []string{m.lock(f, m.platforms(), addr)}
	case audit.PlatformMissing:
		return []string{m.lock(f, []string{"-platform=" + f.Platform.String()}, addr)}
	case audit.ConstraintMismatch, audit.VersionGone:
		return []string{m.lock(f, append(m.platforms(), "-upgrade="+addr))}
	case audit.ModuleLockStale:
		return []string{m.lock(f, nil)}
	case audit.ModuleNotLocked:
		return []string{m.lock(f, []string{"-modules"})}
	case audit.FolderNotLocked:
		return []string{shellWords("rm", "-r", f.Path)}
	case audit.UnusedEntry:
		return []string{m.init()}
	case audit.InstalledMismatch:
		// The store's copy may be the same file, with a stamp that still fits.
		return []string{shellWords("rm", "-r", f.Path), "tfdeps cache verify", m.init()}
	case audit.ModuleMismatch:
		return []string{m.tfdeps("get")}
	case audit.ModuleEdited:
		return []string{shellWords("rm", "-rf", f.Path), m.tfdeps("get")}
	}
	return nil
}

func (m mender) platforms() (flags []string) {
	for _, p := range m.opts.Platforms {
		flags = append(flags, "-platform="+p.String())
	}
	return flags
}

func (m mender) fix() string {
	flags := append(m.mirror(), "-fix")
	if m.opts.Fresh {
		flags = append(flags, "-fresh")
	}
	return m.tfdeps("audit", slices.Concat(flags, m.state(), m.policies())...)
}

// lock goes to the sources that the audit could use.
func (m mender) lock(f audit.Finding, flags []string, addrs ...string) string {
	if m.isStateOnly[f.Addr] {
		return m.init(flags...)
	}
	source := m.mirror()
	if len(source) == 0 && m.needsMirror(f.Addr) {
		source = []string{"-configured-sources"}
	}
	return m.tfdeps("lock", slices.Concat(source, m.policies(), flags, addrs)...)
}

// needsMirror reports whether a provider's registry cannot serve. For the zero
// address it asks that of any provider.
func (m mender) needsMirror(addr provider.Addr) bool {
	if addr == (provider.Addr{}) {
		return len(m.isMirrored) > 0
	}
	return m.isMirrored[addr]
}

func (m mender) init(flags ...string) string {
	if m.opts.FilesystemMirror != "" {
		flags = append(flags, "-plugin-dir="+m.opts.FilesystemMirror)
	}
	return m.tfdeps("init", slices.Concat(flags, m.state(), m.policies())...)
}

func (m mender) mirror() []string {
	if u, err := url.Parse(m.opts.NetworkMirror); err == nil && m.opts.NetworkMirror != "" {
		return []string{"-net-mirror=" + text.URL(u)}
	}
	return valueFlags("-fs-mirror", m.opts.FilesystemMirror)
}

func (m mender) state() []string { return valueFlags("-state", m.opts.StateFile) }

func (m mender) policies() []string { return valueFlags("-policy", m.paths(m.options.PolicyFiles)...) }

// tfdeps repeats the flags that say how to read the root module, but for -var,
// whose value may be a secret.
func (m mender) tfdeps(command string, args ...string) string {
	words := []string{"tfdeps"}
	if m.dir != "." {
		words = append(words, "-chdir="+m.dir)
	}
	words = append(words, valueFlags("-dialect", string(m.options.Dialect))...)
	words = append(words, command)
	if m.options.Offline {
		words = append(words, "-offline")
	}
	for _, v := range m.opts.Vars {
		words = append(words, valueFlags("-var-file", v.File)...)
	}
	return shellWords(slices.Concat(words, valueFlags("-test-directory", m.opts.TestDir), args)...)
}

func valueFlags(name string, values ...string) (flags []string) {
	for _, v := range values {
		if v != "" {
			flags = append(flags, name+"="+v)
		}
	}
	return flags
}

var plainWord = lazyregexp.New(`^[\w./:=+-]+$`)

// shellWords quotes words for a POSIX shell.
func shellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, w := range words {
		if !plainWord.MatchString(w) {
			quoted[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
