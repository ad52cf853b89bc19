package awscreds

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// assume exchanges credentials for those of a profile's role.
func (c *Chain) assume(ctx context.Context, p section, source aws.Credentials) (aws.Credentials, error) {
	if p["mfa_serial"] != "" {
		return aws.Credentials{}, errors.New("it needs an MFA code, which cannot be asked for; " +
			`put the output of "aws configure export-credentials --format env" in the environment`)
	}
	form := url.Values{"Action": {"AssumeRole"}}
	if id := p["external_id"]; id != "" {
		form.Set("ExternalId", id)
	}
	return c.askSTS(ctx, p, form, source)
}

// assumeWithToken exchanges a web identity token, such as a CI job's, for the credentials of a role.
func (c *Chain) assumeWithToken(ctx context.Context, p section) (aws.Credentials, error) {
	if p["role_arn"] == "" {
		return aws.Credentials{}, errors.New("a web identity token needs a role; set AWS_ROLE_ARN or role_arn")
	}
	token, err := limits.ReadNamed(p["web_identity_token_file"], limits.HelperReply)
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("reading the web identity token: %w", err)
	}
	form := url.Values{"Action": {"AssumeRoleWithWebIdentity"}, "WebIdentityToken": {strings.TrimSpace(string(token))}}
	return c.askSTS(ctx, p, form, aws.Credentials{})
}

// askSTS asks for the role of p. The request is signed if signer has keys.
func (c *Chain) askSTS(
	ctx context.Context, p section, form url.Values, signer aws.Credentials,
) (aws.Credentials, error) {
	form.Set("Version", "2011-06-15")
	form.Set("RoleArn", p["role_arn"])
	form.Set("RoleSessionName", cmp.Or(p["role_session_name"], fmt.Sprintf("tfdeps-%d", time.Now().UnixNano())))
	if seconds := p["duration_seconds"]; seconds != "" {
		form.Set("DurationSeconds", seconds)
	}
	body := form.Encode()
	region := cmp.Or(c.Env.Get("AWS_REGION"), c.Env.Get("AWS_DEFAULT_REGION"), p["region"], c.Region)
	endpoint := cmp.Or(c.Endpoint(c.named, "sts"), ServiceURL("sts", region))
	reply, err := c.send(ctx, http.MethodPost, endpoint, body, func(req *http.Request) error {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if !signer.HasKeys() {
			return nil
		}
		sum := sha256.Sum256([]byte(body))
		return v4.NewSigner().SignHTTP(ctx, signer, req, hex.EncodeToString(sum[:]), "sts", region, time.Now())
	})
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("assuming the role %q: %w", p["role_arn"], err)
	}
	var answer struct {
		ByKeys  issued `xml:"AssumeRoleResult>Credentials"`
		ByToken issued `xml:"AssumeRoleWithWebIdentityResult>Credentials"`
	}
	_ = xml.Unmarshal(reply, &answer) // Another kind of answer has no keys, which is reported.
	return cmp.Or(answer.ByKeys, answer.ByToken).credentials("STS")
}
