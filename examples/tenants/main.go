// Tenants installs for many tenants at once. They share one store and one pool of
// connections, and each has only its own credentials. The jobs come on standard input:
//
//	echo '[{"tenant":"a","dir":"/work/a","tokens":{"tf.example.com":"..."}}]' | tenants /var/cache/tfdeps
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
)

type job struct {
	Tenant string                   `json:"tenant"`
	Dir    string                   `json:"dir"`
	Tokens map[provider.Host]string `json:"tokens"`
}

type service struct {
	store string
	http  *http.Client
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: tenants STORE < JOBS")
	}
	var jobs []job
	if err := json.NewDecoder(os.Stdin).Decode(&jobs); err != nil {
		log.Fatal(err)
	}
	s := service{store: os.Args[1], http: http.DefaultClient}
	if err := errors.Join(s.installAll(context.Background(), jobs)...); err != nil {
		log.Fatal(err)
	}
}

// installAll returns an error, or nil, for each job.
func (s service) installAll(ctx context.Context, jobs []job) []error {
	errs := make([]error, len(jobs))
	var group sync.WaitGroup
	for i, j := range jobs {
		group.Go(func() {
			if err := s.install(ctx, j); err != nil {
				errs[i] = fmt.Errorf("tenant %q: %w", j.Tenant, err)
			}
		})
	}
	group.Wait()
	return errs
}

func (s service) install(ctx context.Context, j job) error {
	client, err := tfdeps.New(tfdeps.Options{
		Dir:         j.Dir,
		HTTPClient:  s.http,
		CacheDir:    s.store,
		Scope:       "tenant/" + j.Tenant, // The store answers only with what this tenant fetched.
		Link:        install.LinkCopy,     // What a tenant writes cannot reach the store.
		Env:         []string{},           // Not nil: nothing comes from the process or its user.
		Credentials: func(_ context.Context, host provider.Host) (string, error) { return j.Tokens[host], nil },
	})
	if err != nil {
		return err
	}
	_, err = client.Init(ctx, ".", tfdeps.InitOptions{})
	return err
}
