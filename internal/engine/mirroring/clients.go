package mirroring

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// ClientOptions are the facade's MirrorCLIConfigOptions.
type ClientOptions struct {
	URL      string
	Hosts    []provider.Host
	Token    string
	Discover bool
}

// ClientConfig returns the CLI configuration that sends the real tools to a server.
func ClientConfig(ctx context.Context, pool *wiring.Pool, s root.Settings, opts ClientOptions) (string, error) {
	base, err := url.Parse(strings.TrimSuffix(opts.URL, "/") + "/")
	isHTTP := err == nil && (base.Scheme == "https" || base.Scheme == "http") && base.Hostname() != ""
	if !isHTTP || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return "", errors.New(`the server's URL must be like "https://mirror.example.com/", with no user or query`)
	}
	var blocks []string
	if base.Scheme == "https" { // The real tools take no other network mirror.
		const format = "provider_installation {\n  network_mirror {\n    url = %q\n  }\n}\n"
		blocks = append(blocks, fmt.Sprintf(format, base))
	}
	hosts := opts.Hosts
	if hosts == nil {
		hosts = publicHosts()
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		services, known, err := ownServices(ctx, pool, s, host, opts.Discover)
		if err != nil {
			return "", err
		}
		services["modules.v1"] = base.String() + mirror.ModulesPath(host, opts.Token)
		blocks = append(blocks, hostBlock(host, services, known))
	}
	return strings.Join(blocks, "\n"), nil
}

func publicHosts() []provider.Host {
	return []provider.Host{provider.Terraform.DefaultHost(), provider.Tofu.DefaultHost()}
}

// ownServices returns what a host offers. A host block hides all of that, unless it repeats it.
func ownServices(
	ctx context.Context, pool *wiring.Pool, s root.Settings, host provider.Host, discover bool,
) (services map[string]string, known bool, err error) {
	_, hasBlock := s.CLI.Hosts[host]
	switch {
	case !hasBlock && slices.Contains(publicHosts(), host):
		return map[string]string{"providers.v1": "https://" + string(host) + "/v1/providers/"}, true, nil
	case !hasBlock && !discover:
		return map[string]string{}, false, nil
	}
	services, err = pool.Services(ctx, s, host)
	return services, true, err
}

// serviceName matches the names that can be quoted as they are. A host chooses them.
var serviceName = lazyregexp.New(`^[\w.-]+$`)

func hostBlock(host provider.Host, services map[string]string, known bool) string {
	var b strings.Builder
	if !known {
		b.WriteString("# This hides the host's other services, such as its providers' registry.\n" +
			"# To keep them, run \"tfdeps serve -print-config\" where the host can be reached.\n")
	}
	fmt.Fprintf(&b, "host %q {\n  services = {\n", host)
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if u, err := url.Parse(services[name]); err == nil && serviceName.MatchString(name) {
			fmt.Fprintf(&b, "    %-14q = %q\n", name, text.URL(u))
		}
	}
	b.WriteString("  }\n}\n")
	return b.String()
}
