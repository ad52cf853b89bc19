package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/tfdeps/tfdeps"
)

// A serverAddress is the JSON document of serve.
type serverAddress struct {
	URL       string `json:"url"`
	CLIConfig string `json:"cli_config,omitempty"`
}

// urlAt returns the URL of a server that listens on an address.
func (s *server) urlAt(address string) string {
	if s.cert != "" {
		return "https://" + address + "/"
	}
	return "http://" + address + "/"
}

// urlForClients is like urlAt, but heeds -url. For an address that stands for all
// of the machine's, it gives the machine's name.
func (s *server) urlForClients(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		name, _ := os.Hostname()
		address = net.JoinHostPort(cmp.Or(name, "localhost"), port)
	}
	return cmp.Or(s.url, s.urlAt(address))
}

// announce prints where the server is. It makes no request, so a server starts while its registries are down.
func (s *server) announce(ctx context.Context, a *app, client *tfdeps.Client, address string) error {
	started := serverAddress{URL: s.urlAt(address)}
	opts := tfdeps.MirrorCLIConfigOptions{URL: s.urlForClients(address), Hosts: s.handler.Hosts}
	config, err := client.MirrorCLIConfig(ctx, opts)
	if err != nil {
		return err
	}
	if s.handler.Token == "" { // Otherwise it needs the key, and a server's output usually ends in a log.
		started.CLIConfig = config
	}
	return show(a, started, nil, func(w io.Writer) {
		fmt.Fprintf(w, "Serving the network mirror at %s\n\n", started.URL)
		if started.CLIConfig == "" {
			fmt.Fprintln(w, "The clients' configuration holds a key. To see it, add -print-config to this command.")
		} else {
			fmt.Fprintf(w, "Put this in the clients' CLI configuration:\n\n%s", config)
		}
	})
}

// printCLIConfig does the job of -print-config.
func (s *server) printCLIConfig(ctx context.Context, a *app, client *tfdeps.Client) error {
	opts := tfdeps.MirrorCLIConfigOptions{
		URL: s.urlForClients(s.listen), Hosts: s.handler.Hosts, Token: s.handler.Token, Discover: true,
	}
	config, err := client.MirrorCLIConfig(ctx, opts)
	if err != nil {
		return err
	}
	return show(a, serverAddress{opts.URL, config}, nil, func(w io.Writer) { fmt.Fprint(w, config) })
}
