package awscreds

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A section holds settings by name. One that is indented below "s3 =" has a name such as "s3.endpoint_url".
type section map[string]string

// files holds the sections of both shared files, by a title such as "profile default" or "sso-session work".
type files map[string]section

func (s section) keys() aws.Credentials {
	return aws.Credentials{
		AccessKeyID:     s["aws_access_key_id"],
		SecretAccessKey: s["aws_secret_access_key"],
		SessionToken:    s["aws_session_token"],
	}
}

// inAWSFolder returns a path below ~/.aws, or "" if the environment names no home folder.
func inAWSFolder(vars env.List, name string) string {
	home := vars.Home()
	if home == "" {
		return ""
	}
	return filepath.Join(home, ".aws", filepath.FromSlash(name))
}

// readFiles reads the credentials file last, so that its settings win.
func readFiles(vars env.List) (files, error) {
	all := files{}
	for _, file := range []struct{ variable, name, titlePrefix string }{
		{"AWS_CONFIG_FILE", "config", ""},
		{"AWS_SHARED_CREDENTIALS_FILE", "credentials", "profile "},
	} {
		path := cmp.Or(vars.Get(file.variable), inAWSFolder(vars, file.name))
		data, err := limits.ReadNamed(path, limits.Settings)
		// The SDK passes over a file that it cannot open.
		if path == "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the AWS %s file: %w", file.name, err)
		}
		all.add(string(data), file.titlePrefix)
		// In the config file, "[default]" counts only if there is no "[profile default]".
		if all["profile default"] == nil {
			all["profile default"] = all["default"]
		}
	}
	return all, nil
}

// add reads a file in INI syntax. As in the SDK, a line that means nothing is passed over.
func (f files) add(content, titlePrefix string) {
	current := section{}
	parent := "" // This is the last setting that was not indented, if it had no value.
	for line := range strings.Lines(text.TrimBOM(content)) {
		isIndented := line[0] == ' ' || line[0] == '\t'
		line = withoutComment(line)
		if title, isTitle := strings.CutPrefix(line, "["); isTitle {
			title, _, _ = strings.Cut(title, "]")
			current = f.section(titlePrefix + strings.Join(strings.Fields(title), " "))
			parent = ""
			continue
		}
		end := strings.IndexAny(line, "=:")
		if end < 0 {
			continue
		}
		name := strings.ToLower(strings.TrimSpace(line[:end]))
		value := unquote(strings.TrimSpace(line[end+1:]))
		switch {
		case isIndented && parent != "":
			current[parent+"."+name] = value
		case value == "":
			parent = name
		default:
			current[name] = value
			parent = ""
		}
	}
}

func (f files) section(title string) section {
	if f[title] == nil {
		f[title] = section{}
	}
	return f[title]
}

// withoutComment cuts a line at a "#" or ";" that starts a word, and trims it.
func withoutComment(line string) string {
	line = " " + line
	for _, start := range []string{" #", " ;", "\t#", "\t;"} {
		line, _, _ = strings.Cut(line, start)
	}
	return strings.TrimSpace(line)
}

func unquote(value string) string {
	for _, quote := range []string{`"`, "'"} {
		if strings.Count(value, quote) == 2 && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return value[1 : len(value)-1]
		}
	}
	return value
}
