package cliconfig

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/provider"
)

// ociAddress matches a registry, and captures the path of a repository if one follows.
var ociAddress = lazyregexp.New(`^` +
	`(?:[\pL\pN._-]+|\[[0-9A-Fa-f:.]+\])(?::\d+)?` + // A host name or an IPv6 address, and perhaps a port.
	`((?:/[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*)*)$`) // Any number of path segments.

func (l *loader) decodeOCICredentials(prefix string, block *node) {
	c := OCICredentials{
		Prefix:       prefix,
		Username:     l.string(block.argument("username")),
		Password:     l.string(block.argument("password")),
		AccessToken:  l.string(block.argument("access_token")),
		RefreshToken: l.string(block.argument("refresh_token")),
		DockerHelper: l.dockerHelper(block),
	}
	// A block must use exactly one style of login, and give all of that style's arguments.
	styles := 0
	for _, names := range [][]string{
		{"username", "password"},
		{"access_token", "refresh_token"},
		{"docker_credentials_helper"},
	} {
		given := func(name string) bool { return block.argument(name) != nil }
		if slices.ContainsFunc(names, given) {
			styles++
		}
		if given(names[0]) != given(names[len(names)-1]) {
			l.failf(block, "oci_credentials needs %s together", strings.Join(names, " and "))
		}
	}
	switch address := ociAddress.FindStringSubmatch(prefix); {
	case address == nil:
		l.failf(block, `the label of an oci_credentials block must be a registry `+
			`and an optional path in lower case, such as "example.com/team", with no scheme`)
	case styles != 1:
		l.failf(block, "oci_credentials needs exactly one of: "+
			"username and password; access_token and refresh_token; docker_credentials_helper")
	case c.DockerHelper != "" && address[1] != "":
		l.failf(block, "docker_credentials_helper serves a whole registry; take the path out of the block's label")
	}
	l.once(block, "oci_credentials block for "+prefix)
	if l.err != nil {
		return
	}
	l.config.OCI.Credentials = append(l.config.OCI.Credentials, c)
	l.config.origins[ociSetting(prefix)] = l.place(block)
}

func (l *loader) decodeOCIDefaults(block *node) {
	l.once(block, "oci_default_credentials block")
	oci := l.config.OCI
	discover := block.argument("discover_ambient_credentials")
	oci.NoAmbient = discover != nil && !l.bool(discover)
	oci.DockerHelper = l.dockerHelper(block)
	files := l.strings(block, "docker_style_config_files")
	if files != nil {
		oci.DockerConfigFiles = []string{}
		if oci.NoAmbient {
			l.failf(block, "docker_style_config_files has no effect while discover_ambient_credentials is false; "+
				"remove one of them")
		}
	}
	for _, file := range files {
		oci.DockerConfigFiles = append(oci.DockerConfigFiles, l.path(file, filepath.Dir(l.file), file.text))
	}
	if l.err != nil {
		return
	}
	l.config.OCI = oci
	l.config.origins["oci_default_credentials"] = l.place(block)
}

func (l *loader) dockerHelper(block *node) string {
	arg := block.argument("docker_credentials_helper")
	name := l.string(arg)
	if arg != nil && (name == "" || strings.ContainsAny(name, `/\`)) {
		l.failf(arg, `docker_credentials_helper must be the part of a program's name `+
			`after "docker-credential-", not a path`)
	}
	return name
}

// checkTemplate makes sure that an oci_mirror's template gives a repository, and
// a different one for each provider that the method includes.
func checkTemplate(template string, include []provider.Pattern) error {
	expr, err := hclx.ParseTemplate("", 0, template)
	if err != nil {
		return templateError(err)
	}
	used := map[string]bool{}
	for _, traversal := range expr.Variables() {
		used[traversal.RootName()] = true
	}
	samples := map[string]cty.Value{}
	var unused error
	for _, part := range []struct {
		name, sample string
		of           func(provider.Pattern) string
	}{
		{"hostname", "example.com", func(p provider.Pattern) string { return string(p.Host) }},
		{"namespace", "example", func(p provider.Pattern) string { return p.Namespace }},
		{"type", "example", func(p provider.Pattern) string { return p.Type }},
	} {
		samples[part.name] = cty.StringVal(part.sample)
		varies := func(p provider.Pattern) bool { return part.of(p) == "*" || part.of(p) != part.of(include[0]) }
		needed := len(include) == 0 || slices.ContainsFunc(include, varies)
		if unused == nil && needed && !used[part.name] {
			unused = fmt.Errorf("repository_template must use ${%s}, unless include names exactly one %[1]s", part.name)
		}
	}
	value, err := new(hclx.Budget).Value(expr, &hcl.EvalContext{Variables: samples})
	if err != nil {
		return templateError(err)
	}
	if value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
		if address := ociAddress.FindStringSubmatch(value.AsString()); address != nil && address[1] != "" {
			return unused
		}
	}
	return errors.New(`repository_template must give a registry and a repository in lower case, ` +
		`such as "example.com/${namespace}/${type}", with no scheme or tag`)
}

func templateError(err error) error {
	if fault, ok := errors.AsType[*hclx.Fault](hclx.Discreet(err)); ok {
		err = fault.Err
	}
	return fmt.Errorf("repository_template may use only ${hostname}, ${namespace} and ${type}: %w", err)
}
