package awscreds

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// processTime is how long the SDK waits for a credential_process, which may ask for a login.
const processTime = time.Minute

var errNone = fmt.Errorf("%w: found no AWS credentials; set AWS_PROFILE, "+
	"or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", provider.ErrUnauthorized)

// ofProcess runs a credential_process. The SDK's provider would quote its output in an error.
func (c *Chain) ofProcess(ctx context.Context, command string) (aws.Credentials, error) {
	shell, flag := "/bin/sh", "-c"
	if runtime.GOOS == "windows" {
		shell, flag = c.Env.Get("ComSpec"), "/C"
	}
	out, err := proc.Command{
		Path: shell, Args: []string{flag, command}, Env: c.Env,
		Limit: limits.HelperReply, What: "its answer", Timeout: max(processTime, c.Logins.Timeout),
	}.AskHelper(ctx)
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("its credential_process failed: %w; run it by hand to see why", err)
	}
	var answer issued
	if json.Unmarshal(text.TrimBOM(out.Stdout), &answer) != nil {
		return aws.Credentials{}, errors.New("its credential_process printed no valid JSON; run it by hand to see why")
	}
	return answer.credentials("its credential_process")
}

// ofMachine is the last resort: the role of the container, or else of the instance.
func (c *Chain) ofMachine(ctx context.Context) (aws.Credentials, error) {
	if c.containerURL() != "" {
		return c.ofContainer(ctx)
	}
	return c.ofInstance(ctx)
}

func (c *Chain) containerURL() string {
	if path := c.Env.Get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		return "http://169.254.170.2/" + strings.TrimPrefix(path, "/")
	}
	return c.Env.Get("AWS_CONTAINER_CREDENTIALS_FULL_URI")
}

// isSafeForToken reports whether a container's token and credentials would stay off the open network.
func isSafeForToken(endpoint string) bool {
	u, err := url.Parse(endpoint)
	if err != nil {
		return false
	}
	host := strings.ToLower(u.Hostname())
	known := []string{"localhost", "169.254.170.2", "169.254.170.23", "fd00:ec2::23"}
	return u.Scheme == "https" || slices.Contains(known, host) || net.ParseIP(host).IsLoopback()
}

func (c *Chain) ofContainer(ctx context.Context) (aws.Credentials, error) {
	if !isSafeForToken(c.containerURL()) {
		return aws.Credentials{}, errors.New("AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, " +
			"or name a loopback address or the endpoint of ECS or EKS")
	}
	token := c.Env.Get("AWS_CONTAINER_AUTHORIZATION_TOKEN")
	if file := c.Env.Get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); file != "" {
		data, err := limits.ReadNamed(file, limits.HelperReply)
		if err != nil {
			return aws.Credentials{}, fmt.Errorf("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: %w", err)
		}
		token = strings.TrimSpace(string(data))
	}
	found, err := endpointcreds.New(c.containerURL(), func(o *endpointcreds.Options) {
		o.HTTPClient = c.Metadata
		o.AuthorizationToken = token
	}).Retrieve(ctx)
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("asking for the container's AWS credentials: %w", err)
	}
	return found, nil
}

func (c *Chain) ofInstance(ctx context.Context) (aws.Credentials, error) {
	if strings.EqualFold(c.Env.Get("AWS_EC2_METADATA_DISABLED"), "true") {
		return aws.Credentials{}, errNone
	}
	standard := "http://169.254.169.254"
	mode := cmp.Or(c.Env.Get("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"),
		c.Setting("", "ec2_metadata_service_endpoint_mode"))
	if strings.EqualFold(mode, "IPv6") {
		standard = "http://[fd00:ec2::254]"
	}
	// The SDK would take the endpoint and the state from the process's environment, were they not set.
	client := imds.New(imds.Options{
		Endpoint: cmp.Or(
			strings.TrimSuffix(c.Env.Get("AWS_METADATA_URL"), "/latest"),
			c.Env.Get("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
			c.Setting("", "ec2_metadata_service_endpoint"),
			standard,
		),
		ClientEnableState: imds.ClientEnabled,
		HTTPClient:        c.Metadata,
	})
	found, err := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client }).Retrieve(ctx)
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("%w (the instance was asked too: %w)", errNone, err)
	}
	return found, nil
}
