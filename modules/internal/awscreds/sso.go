package awscreds

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// ofSSO exchanges the token that "aws sso login" left for the credentials of a profile's role.
func (c *Chain) ofSSO(ctx context.Context, p section) (aws.Credentials, error) {
	region := cmp.Or(c.files["sso-session "+p["sso_session"]]["sso_region"], p["sso_region"])
	if region == "" || p["sso_account_id"] == "" || p["sso_role_name"] == "" {
		return aws.Credentials{}, errors.New(`it lacks sso_region, sso_account_id or sso_role_name; ` +
			`run "aws configure sso"`)
	}
	token, err := c.ssoToken(ctx, cmp.Or(p["sso_session"], p["sso_start_url"]), region)
	if err != nil {
		return aws.Credentials{}, fmt.Errorf(`%w: %w; run "aws sso login"`, provider.ErrUnauthorized, err)
	}
	query := url.Values{"account_id": {p["sso_account_id"]}, "role_name": {p["sso_role_name"]}}
	endpoint := cmp.Or(c.Endpoint(c.named, "sso"), ServiceURL("portal.sso", region))
	reply, err := c.send(ctx, http.MethodGet, endpoint+"/federation/credentials?"+query.Encode(), "",
		func(req *http.Request) error {
			req.Header.Set("X-Amz-Sso_bearer_token", token)
			return nil
		})
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("asking for the role %q: %w", p["sso_role_name"], err)
	}
	var answer struct {
		RoleCredentials struct {
			AccessKeyID, SecretAccessKey, SessionToken string
			Expiration                                 int64
		}
	}
	_ = json.Unmarshal(reply, &answer) // Another kind of answer has no keys, which is reported.
	role := answer.RoleCredentials
	found := issued{role.AccessKeyID, role.SecretAccessKey, role.SessionToken, time.UnixMilli(role.Expiration)}
	return found.credentials("IAM Identity Center")
}

// A login is the AWS CLI's file for one session. It is a map, so that renewing it loses no field.
type login map[string]any

func (l login) text(name string) string {
	value, _ := l[name].(string)
	return value
}

// ssoToken returns a session's access token, and renews it if it has expired.
func (c *Chain) ssoToken(ctx context.Context, session, region string) (string, error) {
	file := inAWSFolder(c.Env, fmt.Sprintf("sso/cache/%x.json", sha1.Sum([]byte(session))))
	data, err := limits.ReadFile(file, limits.HelperReply)
	var saved login
	if err != nil || json.Unmarshal(data, &saved) != nil {
		return "", errors.New("it is not logged in")
	}
	expires, _ := time.Parse(time.RFC3339, saved.text("expiresAt"))
	if time.Now().Before(expires) {
		return saved.text("accessToken"), nil
	}
	if saved.text("refreshToken") == "" {
		return "", errors.New("its login has expired")
	}
	if err := c.renew(ctx, saved, region); err != nil {
		return "", fmt.Errorf("renewing its login: %w", err)
	}
	// The old refresh token may be spent, so the AWS CLI needs the new one.
	data, err = json.Marshal(saved)
	if err != nil {
		return "", err
	}
	return saved.text("accessToken"), fsx.WriteFile(file, data, 0o600)
}

func (c *Chain) renew(ctx context.Context, saved login, region string) error {
	body, err := json.Marshal(map[string]string{
		"grantType":    "refresh_token",
		"clientId":     saved.text("clientId"),
		"clientSecret": saved.text("clientSecret"),
		"refreshToken": saved.text("refreshToken"),
	})
	if err != nil {
		return err
	}
	endpoint := cmp.Or(c.Endpoint(c.named, "sso_oidc"), ServiceURL("oidc", region))
	reply, err := c.send(ctx, http.MethodPost, endpoint+"/token", string(body), func(req *http.Request) error {
		req.Header.Set("Content-Type", "application/json")
		return nil
	})
	if err != nil {
		return err
	}
	var answer struct {
		AccessToken, RefreshToken string
		ExpiresIn                 int
	}
	if json.Unmarshal(reply, &answer) != nil || answer.AccessToken == "" {
		return errors.New("the answer has no token")
	}
	saved["accessToken"] = answer.AccessToken
	saved["refreshToken"] = cmp.Or(answer.RefreshToken, saved.text("refreshToken"))
	saved["expiresAt"] = time.Now().Add(time.Duration(answer.ExpiresIn) * time.Second).UTC().Format(time.RFC3339)
	return nil
}
