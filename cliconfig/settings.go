package cliconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Setting is one effective setting, worded for people. Each field is one line
// and holds no secret.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Origin is a file and a line, an environment variable, or "default".
	Origin string `json:"origin"`
}

// String returns "name = value (origin)".
func (s Setting) String() string { return fmt.Sprintf("%s = %s (%s)", s.Name, s.Value, s.Origin) }

func hostSetting(host provider.Host) string     { return "host " + string(host) }
func overrideSetting(addr provider.Addr) string { return "dev_overrides " + addr.String() }
func ociSetting(prefix string) string           { return "oci_credentials " + prefix }

// A listing collects the settings of a Config.
type listing struct {
	*Config
	settings []Setting
}

func (l *listing) add(name, value string) { l.addFrom(l.origins[name], name, value) }

func (l *listing) addFrom(origin, name, value string) {
	if value != "" {
		l.settings = append(l.settings, Setting{
			Name:   text.Line(name),
			Value:  text.Line(value),
			Origin: text.Line(cmp.Or(origin, "default")),
		})
	}
}

// Settings lists what is set and the installation methods in effect, in a stable
// order. For credentials it says only whether there are any.
func (c *Config) Settings() []Setting {
	l := &listing{Config: c}
	l.add("plugin_cache_dir", c.PluginCacheDir)
	if c.PluginCacheMayBreakLock {
		l.add(mayBreakSetting, "true")
	}
	l.installation()
	for _, host := range slices.Sorted(maps.Keys(c.Hosts)) {
		var services []string
		for _, id := range slices.Sorted(maps.Keys(c.Hosts[host])) {
			services = append(services, id+" at "+redactURL(c.Hosts[host][id]))
		}
		l.add(hostSetting(host), cmp.Or(strings.Join(services, ", "), "no services"))
	}
	l.tokens()
	l.add("retry_count", showRetries(c.Retries))
	if c.Timeout > 0 {
		l.add("request_timeout_seconds", strconv.FormatFloat(c.Timeout.Seconds(), 'f', -1, 64))
	}
	l.add("download_retry_count", showRetries(c.DownloadRetries))
	l.oci()
	return l.settings
}

func (l *listing) installation() {
	for _, addr := range slices.SortedFunc(maps.Keys(l.DevOverrides), provider.Addr.Compare) {
		l.add(overrideSetting(addr), l.DevOverrides[addr])
	}
	const name = "provider_installation"
	for _, m := range l.Methods {
		l.addFrom(m.Origin, name, m.String())
	}
	if !l.Explicit {
		for _, dir := range l.ImpliedMirrors {
			l.add(name, Method{Kind: FilesystemMirror, Location: dir}.String())
		}
		l.add(name, string(Direct))
	} else if len(l.Methods) == 0 {
		l.add(name, "no methods")
	}
}

func (l *listing) tokens() {
	if l.credentials == nil {
		return
	}
	for _, host := range slices.Sorted(maps.Keys(l.credentials.tokens)) {
		t := l.credentials.tokens[host]
		value := "a token"
		if t.value == "" {
			value = "no token"
		}
		l.addFrom(t.origin, "credentials "+string(host), value)
	}
	if h := l.credentials.helper; h != nil {
		l.add("credentials_helper", cmp.Or(h.program, "terraform-credentials-"+h.name+", which is not installed"))
	}
}

func (l *listing) oci() {
	for _, c := range l.OCI.Credentials {
		l.add(ociSetting(c.Prefix), c.style())
	}
	const name = "oci_default_credentials"
	if l.OCI.NoAmbient {
		l.add(name, "no ambient credentials")
	}
	if files := l.OCI.DockerConfigFiles; files != nil {
		l.add(name, "files: "+cmp.Or(strings.Join(files, ", "), "none"))
	}
	if l.OCI.DockerHelper != "" {
		l.add(name, "docker-credential-"+l.OCI.DockerHelper)
	}
}

func showRetries(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(max(n, 0))
}

func redactURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Opaque != "" {
		return "an invalid URL"
	}
	return text.URL(u)
}

// String lists the settings, one to a line.
func (c Config) String() string {
	var b strings.Builder
	for _, s := range c.Settings() {
		b.WriteString(s.String() + "\n")
	}
	return b.String()
}

// GoString is String, so that %#v shows no secret either.
func (c Config) GoString() string { return c.String() }

// MarshalJSON returns the files, the settings and the warnings.
func (c Config) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Files    []string  `json:"files"`
		Settings []Setting `json:"settings"`
		Warnings []string  `json:"warnings,omitempty"`
	}{append([]string{}, c.Files...), c.Settings(), c.Warnings})
}

// String describes the method, without the user, password or query of a URL.
func (m Method) String() string {
	location := m.Location
	if m.Kind == NetworkMirror {
		location = redactURL(location)
	}
	s := strings.TrimSpace(string(m.Kind) + " " + location)
	if len(m.Include) > 0 {
		s += "; include " + text.Join(m.Include)
	}
	if len(m.Exclude) > 0 {
		s += "; exclude " + text.Join(m.Exclude)
	}
	if m.DownloadRetries != 0 {
		s += "; download_retry_count " + showRetries(m.DownloadRetries)
	}
	if m.TrustAllHashes {
		s += "; trust_all_hashes"
	}
	return text.Line(s)
}

// GoString is String, so that %#v shows no secret either.
func (m Method) GoString() string { return m.String() }

// MarshalText returns String, so that encoding a Method shows no secret.
func (m Method) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// String names the prefix and the kind of credentials, and shows no secret.
func (c OCICredentials) String() string { return text.Line(c.Prefix + ": " + c.style()) }

// GoString is String, so that %#v shows no secret either.
func (c OCICredentials) GoString() string { return c.String() }

// MarshalText returns String, so that encoding credentials shows no secret.
func (c OCICredentials) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func (c OCICredentials) style() string {
	switch {
	case c.DockerHelper != "":
		return "docker-credential-" + c.DockerHelper
	case c.AccessToken != "" || c.RefreshToken != "":
		return "an access token and a refresh token"
	}
	return "a user name and a password"
}
