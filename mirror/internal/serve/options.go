package serve

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/mirror/internal/pull"
	"github.com/tfdeps/tfdeps/provider"
)

// Options are the HandlerOptions of the public package, which documents them.
type Options struct {
	Dir          string
	Source       provider.Source
	Verifier     provider.Verifier
	CheckVersion func(provider.Addr, provider.Version) error
	Dialect      provider.Dialect
	Cache        provider.Cache
	Scope        string
	TempDir      string

	Hosts      []provider.Host
	Offline    bool
	TTL        time.Duration
	MaxFetches int

	Token       string
	URLLifetime time.Duration
	Loopback    bool

	Modules pull.Options
	MaxSize int64

	Observe func(Event)
	Metrics http.Handler
	Logger  *slog.Logger
}

// complete checks the options, fills in the defaults, and prepares the folder.
func (o *Options) complete() error {
	switch {
	case o.Dir == "" || o.Verifier == nil:
		return errors.New("a mirror handler needs a Dir and a Verifier")
	case o.Source == nil && !o.Offline:
		return errors.New("a mirror handler needs a Source, unless it is Offline")
	case o.TTL < 0 || o.URLLifetime < 0 || o.MaxFetches < 0:
		return errors.New("a mirror's times and its number of fetches must not be negative")
	case o.MaxSize < 0:
		return errors.New("a mirror's size must not be negative")
	case o.MaxSize > 0 && o.Offline:
		return errors.New("an offline mirror cannot have a size limit, since it could not fetch again what it evicts")
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("a mirror's token must be printable ASCII, with no space or line break")
	}
	if _, err := provider.ParseDialect(o.Dialect.String()); err != nil {
		return err
	}
	o.Hosts = slices.Clone(o.Hosts)
	if o.Hosts == nil {
		o.Hosts = []provider.Host{provider.Terraform.DefaultHost(), provider.Tofu.DefaultHost()}
	}
	o.TTL = cmp.Or(o.TTL, 5*time.Minute)
	o.URLLifetime = cmp.Or(o.URLLifetime, 15*time.Minute)
	o.MaxFetches = cmp.Or(o.MaxFetches, 8)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Metrics == nil {
		o.Metrics = http.NotFoundHandler()
	}
	if o.CheckVersion == nil {
		o.CheckVersion = func(provider.Addr, provider.Version) error { return nil }
	}
	if o.Observe == nil {
		o.Observe = func(Event) {}
	}
	o.Dir = layout.Absolute(o.Dir)
	if !o.Offline {
		return os.MkdirAll(o.Dir, 0o777)
	}
	_, err := layout.Folders(o.Dir)
	return err
}
