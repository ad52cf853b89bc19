// Package awscreds finds AWS credentials where the AWS SDK does, and in its order.
//
// The SDK's package config is not used, for two reasons. It reads the process's
// environment, whatever it is given. And it brings in three service clients whose
// initialisers would slow every start of the command, for the sake of four requests.
//
//	chain.go    decides where the credentials come from
//	files.go    reads ~/.aws/config and ~/.aws/credentials
//	machine.go  asks a credential_process, a container's endpoint or the instance
//	sts.go      assumes a role
//	sso.go      uses a login to IAM Identity Center
//	service.go  finds a service's endpoint, and sends it a request
package awscreds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tfdeps/tfdeps/internal/env"
)

// A Chain looks for credentials. It keeps nothing between calls.
type Chain struct {
	Env env.List
	// Logins sends the requests to AWS, and Metadata those to the machine's own servers.
	Logins, Metadata *http.Client
	// Region is used for STS if the user's settings name none.
	Region string

	files files
	// named is the profile that Retrieve was given. Its endpoints serve all of a chain of roles.
	named string
}

// Load returns c with the user's shared files read.
func (c Chain) Load() (*Chain, error) {
	var err error
	c.files, err = readFiles(c.Env)
	return &c, err
}

// Setting returns a value from a profile, or "". The empty name means the user's current profile.
func (c *Chain) Setting(profile, key string) string {
	return c.files["profile "+cmp.Or(profile, c.currentProfile(), "default")][key]
}

func (c *Chain) currentProfile() string {
	return cmp.Or(c.Env.Get("AWS_PROFILE"), c.Env.Get("AWS_DEFAULT_PROFILE"))
}

// Retrieve returns the credentials of a profile, or the default ones if the name is empty.
func (c *Chain) Retrieve(ctx context.Context, profile string) (aws.Credentials, error) {
	if profile != "" {
		forProfile := *c
		forProfile.named = profile
		return forProfile.ofProfile(ctx, profile, nil)
	}
	if c.Env.Get("AWS_METADATA_URL") != "" {
		return c.ofInstance(ctx)
	}
	if keys := c.ofEnvironment(); keys.HasKeys() {
		return keys, nil
	}
	if tokenFile := c.Env.Get("AWS_WEB_IDENTITY_TOKEN_FILE"); tokenFile != "" {
		return c.assumeWithToken(ctx, section{
			"role_arn":                c.Env.Get("AWS_ROLE_ARN"),
			"role_session_name":       c.Env.Get("AWS_ROLE_SESSION_NAME"),
			"web_identity_token_file": tokenFile,
		})
	}
	if c.currentProfile() == "" && c.files["profile default"] == nil {
		return c.ofMachine(ctx)
	}
	return c.ofProfile(ctx, cmp.Or(c.currentProfile(), "default"), nil)
}

func (c *Chain) ofEnvironment() aws.Credentials {
	return aws.Credentials{
		AccessKeyID:     cmp.Or(c.Env.Get("AWS_ACCESS_KEY_ID"), c.Env.Get("AWS_ACCESS_KEY")),
		SecretAccessKey: cmp.Or(c.Env.Get("AWS_SECRET_ACCESS_KEY"), c.Env.Get("AWS_SECRET_KEY")),
		SessionToken:    c.Env.Get("AWS_SESSION_TOKEN"),
	}
}

// ofProfile returns a profile's credentials. Askers are the profiles that led to it by source_profile.
func (c *Chain) ofProfile(ctx context.Context, name string, askers []string) (aws.Credentials, error) {
	p := c.files["profile "+name]
	if p == nil {
		return aws.Credentials{}, fmt.Errorf("there is no AWS profile %q; "+
			"add it to ~/.aws/config or name another", name)
	}
	// A source profile with keys gives those and not its role, so a profile may be its own source.
	if keys := p.keys(); keys.HasKeys() && len(askers) > 0 {
		return keys, nil
	}
	if slices.Contains(askers, name) {
		return aws.Credentials{}, fmt.Errorf("source_profile leads back to the AWS profile %q; give it keys", name)
	}
	found, err := c.beforeRole(ctx, p, append(askers, name))
	if err == nil && p["role_arn"] != "" && p["web_identity_token_file"] == "" {
		found, err = c.assume(ctx, p, found)
	}
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("the AWS profile %q: %w", name, err)
	}
	return found, nil
}

// beforeRole returns the credentials with which a profile assumes its role, if it has one.
func (c *Chain) beforeRole(ctx context.Context, p section, askers []string) (aws.Credentials, error) {
	keys := p.keys()
	switch {
	// To pass over either mistake would be to sign as someone else.
	case !keys.HasKeys() && keys.AccessKeyID+keys.SecretAccessKey != "":
		return aws.Credentials{}, errors.New("it needs both aws_access_key_id and aws_secret_access_key, or neither")
	case p["role_arn"] == "" && p["credential_source"] != "":
		return aws.Credentials{}, errors.New("it has credential_source, and needs a role_arn to go with that")
	case p["source_profile"] != "":
		return c.ofProfile(ctx, p["source_profile"], askers)
	case keys.HasKeys():
		return keys, nil
	case p["credential_source"] != "":
		return c.ofNamedSource(ctx, p["credential_source"])
	case p["web_identity_token_file"] != "":
		return c.assumeWithToken(ctx, p)
	case p["sso_session"] != "" || p["sso_start_url"] != "":
		return c.ofSSO(ctx, p)
	case p["credential_process"] != "":
		return c.ofProcess(ctx, p["credential_process"])
	}
	return c.ofMachine(ctx)
}

func (c *Chain) ofNamedSource(ctx context.Context, source string) (aws.Credentials, error) {
	keys := c.ofEnvironment()
	switch {
	case source == "Environment" && keys.HasKeys():
		return keys, nil
	case source == "EcsContainer" && c.containerURL() != "":
		return c.ofContainer(ctx)
	case source == "Ec2InstanceMetadata":
		return c.ofInstance(ctx)
	}
	return aws.Credentials{}, fmt.Errorf("its credential_source %q gives nothing here; "+
		"use Environment, EcsContainer or Ec2InstanceMetadata, and set the variables that it needs", source)
}
