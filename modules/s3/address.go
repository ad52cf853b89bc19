package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

var (
	// awsHost matches [BUCKET.]s3[-REGION].amazonaws.com and [BUCKET.]s3.REGION.amazonaws.com.
	awsHost = lazyregexp.New(`^(?:(.+)\.)?s3(?:[.-]([a-z0-9-]+))?\.amazonaws\.com(?:\.cn)?$`)
	// regionInHost finds the region in AWS's other hosts, such as those of VPC endpoints.
	regionInHost = lazyregexp.New(`\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?$`)
	// A region becomes part of the host that is asked for credentials, so it must be one label.
	regionSyntax = lazyregexp.New(`^[\w-]+$`)
)

// An address is a module's URL, taken apart.
type address struct {
	// endpoint is the scheme and host of a custom server. It is empty for AWS's own.
	endpoint             string
	region               string
	bucket, key, version string
	profile              string
	keys                 aws.Credentials
}

func parseAddress(u *url.URL) (address, error) {
	a, err := splitAddress(u)
	if err != nil {
		return address{}, fmt.Errorf("invalid S3 address: %w; "+
			"write it as s3::https://BUCKET.s3.REGION.amazonaws.com/KEY or s3::https://HOST/BUCKET/KEY", err)
	}
	return a, nil
}

func splitAddress(u *url.URL) (address, error) {
	if u == nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return address{}, errors.New("it is not an http or https URL")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return address{}, errors.New("its query is malformed")
	}
	// A plus sign that was not percent-encoded has been read as a space, which no key holds.
	secret := func(name string) string { return strings.ReplaceAll(query.Get(name), " ", "+") }
	a := address{
		version: query.Get("version"),
		profile: query.Get("aws_profile"),
		keys: aws.Credentials{
			AccessKeyID:     secret("aws_access_key_id"),
			SecretAccessKey: secret("aws_access_key_secret"),
			SessionToken:    secret("aws_access_token"),
		},
	}
	host := strings.ToLower(u.Host)
	if m := awsHost.FindStringSubmatch(host); m != nil {
		a.bucket, a.region = m[1], m[2]
	} else {
		a.endpoint, a.region = u.Scheme+"://"+u.Host, query.Get("region")
	}
	if m := regionInHost.FindStringSubmatch(host); m != nil {
		a.region = m[1]
	}
	a.region = cmp.Or(a.region, "us-east-1")

	a.key = strings.TrimPrefix(u.Path, "/")
	namesKey := true
	if a.bucket == "" {
		a.bucket, a.key, namesKey = strings.Cut(a.key, "/")
	}
	switch {
	case a.bucket == "" || !namesKey:
		return address{}, errors.New("it must name a bucket and a key")
	case !regionSyntax.MatchString(a.region):
		return address{}, fmt.Errorf("%.100q is not the name of a region", a.region)
	case a.keys != aws.Credentials{} && !a.keys.HasKeys():
		return address{}, errors.New("it needs both aws_access_key_id and aws_access_key_secret, or neither")
	}
	return a, nil
}
