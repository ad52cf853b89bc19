package modaddr

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

var (
	// One letter is a Windows drive.
	schemeSyntax = lazyregexp.New(`^[A-Za-z][0-9A-Za-z+.-]+:`)
	scpSyntax    = lazyregexp.New(`^git@([^:/]+):/?(.+)$`)
	// The host is [BUCKET.]s3[-REGION].amazonaws.com or BUCKET.s3.REGION.amazonaws.com.
	s3Syntax = lazyregexp.New(`^(?:([^./]+)\.)?([^./]+|s3\.[^./]+)\.amazonaws\.com/(.+)$`)
)

// expandShorthand turns a package's address into "[GETTER::]URL". A GitHub
// address may bring a subdirectory of its own.
func expandShorthand(addr string) (normal, subdir string, err error) {
	forced := getterPrefix.FindString(addr)
	rest := addr[len(forced):]
	if schemeSyntax.MatchString(rest) {
		return addr, "", nil
	}
	head, query := cutQuery(rest)
	var getter string
	scp := scpSyntax.FindStringSubmatch(head)
	s3 := s3Syntax.FindStringSubmatch(head)
	switch {
	case strings.HasPrefix(head, "github.com/"):
		parts := strings.SplitN(head, "/", 4)
		if len(parts) < 3 || parts[1] == "" || parts[2] == "" {
			return "", "", errors.New("write a GitHub address as github.com/OWNER/REPOSITORY")
		}
		getter, head = "git::", repositoryURL(strings.Join(parts[:3], "/"))
		subdir = strings.Join(parts[3:], "")
	case scp != nil:
		getter, head = "git::", "ssh://git@"+scp[1]+(&url.URL{Path: "/" + scp[2]}).EscapedPath()
		if query, err = sortQuery(query); err != nil {
			return "", "", err
		}
	case strings.HasPrefix(head, "bitbucket.org/"):
		getter, head = "git::", repositoryURL(head)
	case strings.HasPrefix(head, "www.googleapis.com/storage/"):
		getter, head = "gcs::", "https://"+head
	case s3 != nil:
		bucket, endpoint, key := s3[1], s3[2], s3[3]
		getter, head = "s3::", "https://"+endpoint+".amazonaws.com/"+strings.TrimPrefix(bucket+"/", "/")+key
	case strings.HasPrefix(head, "/") || filepath.IsAbs(head):
		head = "file:///" + strings.TrimPrefix(filepath.ToSlash(head), "/")
	default:
		return "", "", errors.New(`start a local path with "./" or "../"; ` +
			`otherwise write a registry's NAMESPACE/NAME/SYSTEM, a URL or an absolute path`)
	}
	if forced != "" {
		getter = forced
	}
	return getter + head + query, subdir, nil
}

func repositoryURL(hostAndPath string) string {
	return "https://" + strings.TrimSuffix(hostAndPath, ".git") + ".git"
}

var errBadQuery = errors.New("its query is not valid; percent-encode any special characters")

func sortQuery(query string) (string, error) {
	values, err := url.ParseQuery(strings.TrimPrefix(query, "?"))
	if err != nil {
		return "", errBadQuery
	}
	return strings.TrimSuffix("?"+values.Encode(), "?"), nil
}
