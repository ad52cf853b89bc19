package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/provider"
)

// A repository is a session with one repository. It keeps its tokens to itself,
// since another on the same registry may have other credentials.
type repository struct {
	client  *Client
	name    registry.Reference
	actions []string
	auth    *auth.Client
	origin  atomic.Pointer[string] // Once credentials were sent, this says where they came from.

	renewable atomic.Bool // The credentials have an access token and a refresh token.
	expired   atomic.Bool // That access token was refused.

	tagging     sync.Mutex // It is held from reading an index to replacing it.
	configuring sync.Mutex // It is held while pushing the empty config, which all manifests share.
}

func newRepository(c *Client, name registry.Reference, push bool) *repository {
	r := &repository{client: c, name: name, actions: []string{auth.ActionPull}}
	if push {
		// Some registries show a repository that does not exist yet only to its writers.
		r.actions = append(r.actions, auth.ActionPush)
	}
	r.auth = &auth.Client{Client: c.wire, Cache: auth.NewCache(), ClientID: "tfdeps", Credential: r.credential}
	return r
}

// send sends a request, and has oras-go log in if the registry asks for that. While
// oras-go has an access token, it never uses a refresh token. So once an access token
// is refused, send withholds it and sends the request again.
func (r *repository) send(req *http.Request) (*http.Response, error) {
	renewed := r.expired.Load()
	resp, err := r.auth.Do(req)
	refused := err == nil && resp.StatusCode == http.StatusUnauthorized
	canRenew := r.renewable.Load() && !renewed
	if !refused || !canRenew {
		return resp, err
	}
	r.expired.Store(true)
	if req.ContentLength != 0 && req.GetBody == nil {
		return resp, nil // The body was consumed, so the request cannot be sent again.
	}
	_ = resp.Body.Close()
	if req.GetBody != nil {
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	return r.auth.Do(req)
}

func (r *repository) credential(ctx context.Context, host string) (auth.Credential, error) {
	if !httpx.SameOrigin(&url.URL{Scheme: "https", Host: host}, r.url()) {
		return auth.EmptyCredential, nil
	}
	credential, origin, err := r.client.keys.lookUp(ctx, r.name)
	if err != nil && ctx.Err() != nil {
		// The helper runs within a request, whose time may end before its own.
		if c, ok := ctx.Value(callKey{}).(*call); ok {
			c.helperTimeout.Store(&keychainError{fmt.Errorf("asking %s: %w", origin, proc.ErrHelperTimeout)})
		}
		return auth.EmptyCredential, ctx.Err()
	} else if err != nil {
		return auth.EmptyCredential, keychainError{err}
	}
	r.renewable.Store(credential.AccessToken != "" && credential.RefreshToken != "")
	if r.expired.Load() {
		credential.AccessToken = ""
	}
	if credential != auth.EmptyCredential {
		r.origin.Store(&origin)
	}
	return credential, nil
}

// loginOrigin says where the credentials that were sent came from, or is "".
func (r *repository) loginOrigin() string {
	if origin := r.origin.Load(); origin != nil {
		return *origin
	}
	return ""
}

func (r *repository) private() bool { return r.loginOrigin() != "" }

func (r *repository) url(elem ...string) *url.URL {
	path := "/v2/" + r.name.Repository + "/" + strings.Join(elem, "/")
	return &url.URL{Scheme: "https", Host: r.name.Host(), Path: path}
}

// get reads a manifest or a page of tags.
func (r *repository) get(ctx context.Context, u *url.URL, accept string) (*httpx.Reply, error) {
	callCtx, call := r.begin(ctx)
	req := httpx.Request{URL: u, Header: http.Header{"Accept": {accept}}, Limit: limits.OCIManifest}
	reply, err := r.client.http.Get(callCtx, req)
	bare404 := errors.Is(err, provider.ErrNotFound) && len(call.failure().codes) == 0
	if bare404 {
		if err := r.ping(ctx); err != nil {
			return nil, err
		}
	}
	return reply, call.explain(err)
}

// ping fails if the server is not an OCI registry. A 404 that carries no error code
// leaves that open.
func (r *repository) ping(ctx context.Context) error {
	ctx, call := r.begin(ctx)
	u := r.url()
	u.Path = "/v2/"
	_, err := r.client.http.Get(ctx, httpx.Request{URL: u, Limit: limits.OCIManifest})
	if errors.Is(err, provider.ErrNotFound) {
		other := fmt.Errorf("%s is not an OCI registry: %s answered 404; check the host name", r.name.Registry, u)
		return httpx.KeepStatus(other, err)
	}
	return call.explain(err)
}

// versions lists the tags that are versions.
func (r *repository) versions(ctx context.Context) ([]provider.Version, error) {
	var versions []provider.Version
	next := r.url("tags", "list")
	tags := 0
	for range limits.OCITagPages {
		reply, err := r.get(ctx, next, "application/json")
		if err != nil && tags > 0 {
			return nil, notAbsence(err)
		} else if err != nil {
			return nil, err
		}
		var page struct{ Tags []string }
		if err := reply.Decode(&page); err != nil {
			return nil, err
		}
		tags += len(page.Tags)
		if tags > limits.OCITags {
			return nil, limits.TooMany("tags in "+r.name.String(), limits.OCITags)
		}
		for _, tag := range page.Tags {
			if v, ok := versionOf(tag); ok && at(r.name, tag).ValidateReferenceAsTag() == nil {
				versions = append(versions, v)
			}
		}
		next, err = nextPage(next, reply.Header)
		if next == nil {
			return versions, err
		}
	}
	return nil, limits.TooMany("pages of tags in "+r.name.String(), limits.OCITagPages)
}

var (
	linkSyntax = lazyregexp.New(`<([^>]*)>([^<]*)`)
	relSyntax  = lazyregexp.New(`(?i)\brel\s*=\s*("[^"]*"|[^\s;,]*)`)
)

// nextPage returns the target of the link that is marked "next" or not at all, if any.
func nextPage(page *url.URL, header http.Header) (*url.URL, error) {
	for _, link := range linkSyntax.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		rel := relSyntax.FindStringSubmatch(link[2])
		if rel != nil && !strings.Contains(strings.ToLower(rel[1]), "next") {
			continue
		}
		next, err := httpx.Resolve(page, link[1])
		if err != nil || !httpx.SameOrigin(next, page) {
			return nil, fmt.Errorf("the list of tags at %s goes on at a URL that is malformed or on another server; "+
				"tell whoever runs the registry", page.Host)
		}
		return next, nil
	}
	return nil, nil
}

// notAbsence keeps an error from counting as [provider.ErrNotFound]. It is for things
// that the registry itself has listed. If one of those is missing, the registry is
// damaged, and no other source should be tried in its place.
func notAbsence(err error) error {
	if errors.Is(err, provider.ErrNotFound) {
		damaged := errors.New(err.Error() + ", although the registry lists it; tell whoever runs the registry")
		return httpx.KeepStatus(damaged, err)
	}
	return err
}
