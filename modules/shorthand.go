package modules

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// One letter is a Windows drive.
	schemeSyntax = regexp.MustCompile(`^[A-Za-z][0-9A-Za-z+.-]+:`)
	scpSyntax    = regexp.MustCompile(`^git@([^:/]+):/?(.+)$`)
	// The host is [BUCKET.]s3[-REGION].amazonaws.com or BUCKET.s3.REGION.amazonaws.com.
	s3Syntax = regexp.MustCompile(`^(?:([^./]+)\.)?([^./]+|s3\.[^./]+)\.amazonaws\.com/(.+)$`)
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
	switch scp, s3 := scpSyntax.FindStringSubmatch(head), s3Syntax.FindStringSubmatch(head); {
	case strings.HasPrefix(head, "github.com/"):
		parts := strings.SplitN(head, "/", 4)
		if len(parts) < 3 || parts[1] == "" || parts[2] == "" {
			return "", "", errors.New("write a GitHub address as github.com/OWNER/REPOSITORY")
		}
		getter, head, subdir = "git::", repositoryURL(strings.Join(parts[:3], "/")), strings.Join(parts[3:], "")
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
		getter, head = "s3::", "https://"+s3[2]+".amazonaws.com/"+strings.TrimPrefix(s3[1]+"/", "/")+s3[3]
	case strings.HasPrefix(head, "/") || filepath.IsAbs(head):
		head = "file:///" + strings.TrimPrefix(filepath.ToSlash(head), "/")
	default:
		return "", "", errors.New(`start a local path with "./" or "../"; otherwise write a registry's NAMESPACE/NAME/SYSTEM, a URL or an absolute path`)
	}
	if forced != "" {
		getter = forced
	}
	return getter + head + query, subdir, nil
}

func repositoryURL(hostAndPath string) string {
	return "https://" + strings.TrimSuffix(hostAndPath, ".git") + ".git"
}

func sortQuery(query string) (string, error) {
	values, err := url.ParseQuery(strings.TrimPrefix(query, "?"))
	if err != nil {
		return "", errors.New("its query is not valid; percent-encode any special characters")
	}
	return strings.TrimSuffix("?"+values.Encode(), "?"), nil
}
