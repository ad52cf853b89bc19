package cliconfig

import (
	"os"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

const mayBreakSetting = "plugin_cache_may_break_dependency_lock_file"

// decodeFile merges one file into the configuration. Unknown names are ignored.
func (l *loader) decodeFile(root *node) {
	l.tolerate("the setting", func() { l.decodeCacheDir(root.argument("plugin_cache_dir")) })
	l.tolerate("the setting", func() {
		if arg := root.argument(mayBreakSetting); l.bool(arg) && l.err == nil {
			l.config.PluginCacheMayBreakLock = true
			l.config.origins[mayBreakSetting] = l.place(arg)
		}
	})
	for _, n := range root.items {
		switch strings.ToLower(n.name) {
		case "host":
			l.labelled(n, "HOST", l.decodeHost)
		case "credentials":
			l.optionalBlocks(n, "HOST", l.decodeCredentials)
		case "credentials_helper":
			l.optionalBlocks(n, "NAME", l.decodeHelper)
		case "provider_installation":
			l.decodeInstallation(n)
		default:
			if l.Dialect == provider.Tofu {
				l.tolerate("the block", func() { l.decodeTofuBlock(n) })
			}
		}
	}
}

func (l *loader) decodeCacheDir(arg *node) {
	dir := os.Expand(l.string(arg), l.env.Get)
	if l.config.PluginCacheDir == "" && dir != "" {
		l.config.PluginCacheDir = dir
		l.config.origins["plugin_cache_dir"] = l.place(arg)
	}
}

// optionalBlocks is like labelled, for blocks that are left out if they have a fault.
func (l *loader) optionalBlocks(n *node, placeholder string, decode func(label string, body *node)) {
	l.tolerate("the block", func() {
		l.labelled(n, placeholder, func(label string, body *node) {
			l.tolerate("the block", func() { decode(label, body) })
		})
	})
}

func (l *loader) decodeTofuBlock(n *node) {
	switch n.name {
	case "oci_credentials":
		l.optionalBlocks(n, "REGISTRY", l.decodeOCICredentials)
	case "oci_default_credentials":
		for _, body := range l.blocks(n) {
			l.decodeOCIDefaults(body)
		}
	case "registry_protocols":
		if !l.isMain {
			l.warn(l.place(n), "registry_protocols is ignored here; it counts only in the main configuration file")
			return
		}
		for _, body := range l.blocks(n) {
			l.decodeProtocols(body)
		}
	}
}

// blocks returns the bodies of a block that takes no label and no "=".
func (l *loader) blocks(n *node) []*node {
	shape := n.name + " { … }"
	if n.form == asArgument || n.form == asLabelled {
		l.failf(n, `this must be written as %s, with no label and no "="`, shape)
		return nil
	}
	return l.bodies(n, shape)
}

// host parses a block's label. The error does not quote the label, which by
// mistake may be a token or a URL with a password.
func (l *loader) host(block *node, kind, label string) provider.Host {
	host, err := provider.ParseHost(label)
	if err != nil {
		l.failf(block, `the label of a %s block must be a host name `+
			`such as "example.com" or "example.com:8443": no scheme, path, underscore or punycode`, kind)
	}
	return host
}

func (l *loader) decodeHost(label string, block *node) {
	var host provider.Host
	if !l.tolerate("the block", func() { host = l.host(block, "host", label) }) {
		return // No address can name such a host.
	}
	services := map[string]string{}
	for _, n := range block.items {
		if !strings.EqualFold(n.name, "services") {
			continue
		}
		for _, service := range l.members(n, `services = { "providers.v1" = "URL" }`) {
			// Other services, such as login.v1, are objects and do not concern dependencies.
			if service.kind == stringNode {
				services[service.name] = service.text
			}
		}
	}
	l.config.Hosts[host] = services
	l.config.origins[hostSetting(host)] = l.place(block)
}

func (l *loader) decodeCredentials(label string, block *node) {
	host := l.host(block, "credentials", label)
	if l.err != nil {
		return
	}
	tokens := l.config.credentials.tokens
	t := token{origin: l.place(block), file: l.file}
	if earlier := tokens[host]; earlier.file == l.file {
		t.value = earlier.value // The blocks of one file add up, whereas a later file replaces them.
	}
	for _, n := range block.items {
		if n.name == "token" && n.kind == stringNode {
			t.value = strings.TrimSpace(n.text)
		}
	}
	tokens[host] = t
}

func (l *loader) decodeHelper(name string, block *node) {
	creds := l.config.credentials
	if creds.helper == nil || creds.helper.name != name {
		l.once(block, "credentials_helper block")
	}
	var args []string
	for _, arg := range l.strings(block, "args") {
		args = append(args, arg.text)
	}
	if l.err != nil {
		return
	}
	creds.helper = newHelper(name, args, l.Options)
	l.config.origins["credentials_helper"] = l.place(block)
}

func (l *loader) decodeProtocols(block *node) {
	l.once(block, "registry_protocols block")
	count, timeout := block.argument("retry_count"), block.argument("request_timeout_seconds")
	retries := l.retries(count)
	wait := 0
	if timeout != nil {
		wait = l.int(timeout)
	}
	if l.err != nil {
		return
	}
	c := l.config
	if count != nil {
		c.Retries = retries
		c.origins["retry_count"] = l.place(count)
	}
	if wait > 0 {
		c.Timeout = seconds(wait)
		c.origins["request_timeout_seconds"] = l.place(timeout)
	} else if timeout != nil {
		l.warn(l.place(timeout), "request_timeout_seconds is ignored, because it is not above zero")
	}
}
