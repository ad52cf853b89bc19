// Package s3 fetches modules from Amazon S3, and from servers that speak its protocol.
//
// Put the result of [New] among the fetchers, under the name "s3". It serves these addresses:
//
//	s3::https://BUCKET.s3.REGION.amazonaws.com/KEY
//	s3::https://s3.REGION.amazonaws.com/BUCKET/KEY
//	s3::https://HOST/BUCKET/KEY?region=REGION
//
// The key is that of an archive, whose version the argument "version" may pick, or of a folder.
//
// # Credentials
//
// The first of these is used: the profile in the argument "aws_profile"; the arguments
// "aws_access_key_id", "aws_access_key_secret" and "aws_access_token"; keys in the environment;
// a web identity token; the current profile; the container's role; the instance's role.
// A profile may have keys, a role, a login to IAM Identity Center or a credential_process.
package s3

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/internal/awscreds"
	"github.com/tfdeps/tfdeps/modules/internal/bucket"
)

// Options configure the fetcher.
type Options struct {
	// HTTPClient sends every request, those for credentials included. The default
	// follows the proxy and certificate variables in Env, and AWS_CA_BUNDLE.
	HTTPClient *http.Client
	// Env holds the AWS variables, locates ~/.aws, and is the environment of a
	// credential_process. Nil is an empty environment, not the process's. Unless it has
	// AWS_EC2_METADATA_DISABLED=true, the instance's role is the last resort.
	Env    []string
	Logger *slog.Logger
}

type fetcher struct {
	env    env.List
	client *bucket.Client
	// logins lets the packages of one profile share its credentials.
	logins memo.Map[string, aws.Credentials]
}

// New returns the fetcher for the getter "s3". It does no I/O, and is fit for long-lived use.
func New(opts Options) modules.Fetcher {
	f := &fetcher{env: opts.Env}
	forHTTP := opts.Env
	if bundle := f.env.Get("AWS_CA_BUNDLE"); bundle != "" {
		forHTTP = append(slices.Clip(forHTTP), "SSL_CERT_FILE="+bundle)
	}
	f.client = bucket.NewClient(opts.HTTPClient, forHTTP, opts.Logger)
	f.logins.TTL = bucket.LoginLife
	return f
}

func (f *fetcher) Fetch(ctx context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
	a, err := parseAddress(req.URL)
	if err != nil {
		return modules.FetchResult{}, err
	}
	session, err := f.client.Session(req)
	if err != nil {
		return modules.FetchResult{}, err
	}
	b, err := f.open(ctx, a, session)
	if err != nil {
		return modules.FetchResult{}, err
	}
	return modules.FetchResult{}, f.client.Fetch(ctx, b, a.key, a.version, req)
}

// open works out where a bucket is, and how to sign for it.
func (f *fetcher) open(ctx context.Context, a address, session bucket.Session) (*signedBucket, error) {
	chain, err := awscreds.Chain{
		Env: f.env, Logins: session.Logins, Metadata: session.Metadata, Region: a.region,
	}.Load()
	if err != nil {
		return nil, err
	}
	b := &signedBucket{http: session.Objects, name: a.bucket, region: a.region}
	if a.profile != "" {
		b.region = cmp.Or(chain.Setting(a.profile, "region"), a.region)
	}
	endpoint := cmp.Or(a.endpoint, chain.Endpoint(a.profile, "s3"), awscreds.ServiceURL("s3", b.region))
	b.endpoint, err = url.Parse(endpoint)
	if err != nil || b.endpoint.Host == "" {
		return nil, errors.New("the endpoint for S3 is not a URL; correct AWS_ENDPOINT_URL, or the profile")
	}
	b.credentials = func(ctx context.Context) (aws.Credentials, error) {
		if a.profile == "" && a.keys.HasKeys() {
			return a.keys, nil
		}
		return f.login(ctx, chain, a.profile)
	}
	// A login may take longer than a request is allowed to, so the first comes before any.
	_, err = b.credentials(ctx)
	return b, err
}

func (f *fetcher) login(ctx context.Context, chain *awscreds.Chain, profile string) (aws.Credentials, error) {
	retrieve := func() (aws.Credentials, error) { return chain.Retrieve(ctx, profile) }
	found, err := f.logins.Do(ctx, profile, retrieve)
	if err == nil && found.Expired() {
		f.logins.Forget(profile)
		return f.logins.Do(ctx, profile, retrieve)
	}
	return found, err
}
