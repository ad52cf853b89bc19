package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules/internal/bucket"
)

// emptySum is the SHA-256 of a request without a body.
const emptySum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// A signedBucket speaks the two requests of S3 that a download needs.
type signedBucket struct {
	http         *httpx.Client
	endpoint     *url.URL
	name, region string
	credentials  func(context.Context) (aws.Credentials, error)
}

func (b *signedBucket) Open(ctx context.Context, key, version string) (io.ReadCloser, error) {
	query := url.Values{}
	if version != "" {
		query.Set("versionId", version)
	}
	content, _, err := b.http.Download(ctx, b.request("/"+key, query))
	return content, b.explain(err)
}

func (b *signedBucket) List(ctx context.Context, prefix, token string) ([]bucket.Object, string, error) {
	query := url.Values{"list-type": {"2"}, "prefix": {prefix}}
	if token != "" {
		query.Set("continuation-token", token)
	}
	reply, err := b.http.Get(ctx, b.request("", query))
	if err != nil {
		return nil, "", b.explain(err)
	}
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []bucket.Object
		IsTruncated           bool
		NextContinuationToken string
	}
	if xml.Unmarshal(text.TrimBOM(reply.Body), &page) != nil {
		return nil, "", fmt.Errorf("%s did not answer with a listing; check that it is an S3 server",
			text.URL(reply.URL))
	}
	if !page.IsTruncated {
		return page.Contents, "", nil
	}
	if page.NextContinuationToken == "" {
		return nil, "", errors.New("the listing is cut short, and names no next page; tell whoever runs the server")
	}
	return page.Contents, page.NextContinuationToken, nil
}

// request returns a GET of a path within the bucket.
func (b *signedBucket) request(path string, query url.Values) httpx.Request {
	u := *b.endpoint
	u.Path += "/" + b.name + path
	u.RawPath = httpbinding.EscapePath(u.Path, false) // The server checks the signature against this spelling.
	u.RawQuery = query.Encode()
	return httpx.Request{URL: &u, Sign: b.sign, TokenOrigin: b.endpoint}
}

func (b *signedBucket) sign(req *http.Request) error {
	credentials, err := b.credentials(req.Context())
	if err != nil {
		return err
	}
	// A proxy may change the other headers, so the signature leaves them out.
	signed := req.Clone(req.Context())
	signed.Header = http.Header{"X-Amz-Content-Sha256": {emptySum}}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	if err := signer.SignHTTP(req.Context(), credentials, signed, emptySum, "s3", b.region, time.Now()); err != nil {
		return err
	}
	req.URL, req.Host = signed.URL, signed.Host
	maps.Copy(req.Header, signed.Header)
	return nil
}

// explain adds a remedy to the answers that S3 gives for a bucket in another region.
func (b *signedBucket) explain(err error) error {
	refusal, ok := errors.AsType[*httpx.StatusError](err)
	if ok && (refusal.Status == http.StatusMovedPermanently || refusal.Status == http.StatusBadRequest) {
		return fmt.Errorf("%w; check that the bucket is in the region %q, and that the credentials are current",
			err, b.region)
	}
	return err
}
