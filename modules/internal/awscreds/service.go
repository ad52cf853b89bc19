package awscreds

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// Endpoint returns the URL that the user has put in place of a service such as "s3", or "".
// The profile is as for [Chain.Setting].
func (c *Chain) Endpoint(profile, service string) string {
	ignore := cmp.Or(c.Env.Get("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"),
		c.Setting(profile, "ignore_configured_endpoint_urls"))
	if strings.EqualFold(ignore, "true") {
		return ""
	}
	return strings.TrimSuffix(cmp.Or(
		c.Env.Get("AWS_ENDPOINT_URL_"+strings.ToUpper(service)),
		c.Env.Get("AWS_ENDPOINT_URL"),
		c.files["services "+c.Setting(profile, "services")][service+".endpoint_url"],
		c.Setting(profile, "endpoint_url"),
	), "/")
}

// ServiceURL returns AWS's own endpoint for a service, whose host starts with name.
func ServiceURL(name, region string) string {
	domain := "amazonaws.com"
	switch {
	case strings.HasPrefix(region, "cn-"):
		domain = "amazonaws.com.cn"
	case strings.HasPrefix(region, "eusc-"):
		domain = "amazonaws.eu"
	}
	return "https://" + name + "." + region + "." + domain
}

// errorCode matches the one part of a refusal that is shown. The rest may repeat the request.
var errorCode = lazyregexp.New(`(?:<Code>|"error":\s*")(\w{1,64})[<"]`)

// send makes a request, which prepare completes, and returns the reply's body. It tries
// again after a failure that may pass.
func (c *Chain) send(ctx context.Context, method, url, body string, prepare func(*http.Request) error) ([]byte, error) {
	var reply []byte
	err := httpx.New(httpx.Options{Client: c.Logins}).Retry(ctx, func() error {
		req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
		if err == nil {
			err = prepare(req)
		}
		if err != nil {
			return httpx.Permanent(err)
		}
		resp, err := c.Logins.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		reply, err = limits.ReadAll(resp.Body, "the reply", limits.HelperReply)
		if err != nil || resp.StatusCode == http.StatusOK {
			return err
		}
		err = &httpx.StatusError{Status: resp.StatusCode, URL: text.URL(req.URL), Authenticated: true}
		if code := errorCode.FindStringSubmatch(string(reply)); code != nil {
			return fmt.Errorf("%s: %w", code[1], err)
		}
		return err
	})
	return reply, err
}

// issued is how STS and a credential_process write credentials.
type issued struct {
	AccessKeyID     string `xml:"AccessKeyId"`
	SecretAccessKey string
	SessionToken    string
	Expiration      time.Time
}

func (i issued) credentials(issuer string) (aws.Credentials, error) {
	if i.AccessKeyID == "" || i.SecretAccessKey == "" {
		return aws.Credentials{}, fmt.Errorf("the answer of %s lacks AccessKeyId or SecretAccessKey", issuer)
	}
	return aws.Credentials{
		AccessKeyID: i.AccessKeyID, SecretAccessKey: i.SecretAccessKey, SessionToken: i.SessionToken,
		CanExpire: !i.Expiration.IsZero(), Expires: i.Expiration,
	}, nil
}
