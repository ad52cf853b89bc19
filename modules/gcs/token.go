package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules/internal/bucket"
	"github.com/tfdeps/tfdeps/provider"
)

// scope is the one that every kind of credentials file accepts, those that impersonate included.
const scope = "https://www.googleapis.com/auth/cloud-platform"

// token returns an access token that has not expired.
func (f *fetcher) token(ctx context.Context, session bucket.Session) (string, error) {
	if given := strings.TrimSpace(f.env.Get("GOOGLE_OAUTH_ACCESS_TOKEN")); given != "" {
		return given, nil
	}
	login := func() (*oauth2.Token, error) { return f.login(ctx, session) }
	token, err := f.logins.Do(ctx, struct{}{}, login)
	if err == nil && !token.Valid() {
		f.logins.Forget(struct{}{})
		token, err = f.logins.Do(ctx, struct{}{}, login)
	}
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

// login follows the order of [google.FindDefaultCredentials], which reads the process's environment.
func (f *fetcher) login(ctx context.Context, session bucket.Session) (*oauth2.Token, error) {
	named := f.env.Get("GOOGLE_APPLICATION_CREDENTIALS")
	file := cmp.Or(named, f.gcloudFile())
	data, err := limits.ReadNamed(file, limits.Settings)
	if named == "" && (file == "" || errors.Is(err, fs.ErrNotExist)) {
		return f.machineToken(ctx, session.Metadata)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the Google credentials: %w", err)
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, session.Logins)
	credentials, err := google.CredentialsFromJSON(ctx, text.TrimBOM(data), scope)
	if err != nil {
		return nil, fmt.Errorf("%s holds no Google credentials: %w", file, err)
	}
	token, err := credentials.TokenSource.Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its message may repeat the request.
		reason := text.Line(cmp.Or(refusal.ErrorCode, refusal.Response.Status))
		refused := fmt.Errorf("%w: Google refused the credentials in %s (%s); log in again, or get a new key",
			provider.ErrUnauthorized, file, reason)
		status := &provider.StatusError{Status: refusal.Response.StatusCode}
		if req := refusal.Response.Request; req != nil {
			status.URL = text.URL(req.URL)
		}
		return nil, httpx.KeepStatus(refused, status)
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token with the credentials in %s: %w", file, err)
	}
	return token, nil
}

// gcloudFile returns where gcloud keeps the default credentials, or "".
func (f *fetcher) gcloudFile() string {
	base, below := f.env.Home(), ".config/gcloud"
	if runtime.GOOS == "windows" {
		base, below = f.env.Get("APPDATA"), "gcloud"
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, below, "application_default_credentials.json")
}

// machineToken asks the metadata server for a token of the machine's service account.
func (f *fetcher) machineToken(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
	u := &url.URL{
		Scheme: "http",
		Host:   cmp.Or(f.env.Get("GCE_METADATA_HOST"), "169.254.169.254"),
		Path:   "/computeMetadata/v1/instance/service-accounts/default/token",
	}
	get := httpx.Request{URL: u, Header: http.Header{"Metadata-Flavor": {"Google"}}, Limit: limits.HelperReply}
	reply, err := httpx.New(httpx.Options{Client: client, Retries: 1}).Get(ctx, get)
	var token oauth2.Token
	if err == nil {
		err = reply.Decode(&token)
	}
	if err != nil {
		return nil, fmt.Errorf(`%w: found no Google credentials; run "gcloud auth application-default login", or set `+
			"GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN (the machine was asked too: %s)",
			provider.ErrUnauthorized, err.Error())
	}
	token.Expiry = time.Now().Add(time.Duration(token.ExpiresIn) * time.Second)
	return &token, nil
}
