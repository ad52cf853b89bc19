package modules_test

import (
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

var normalForms = []struct{ written, normal string }{
	{"./a/../b/", "./b"},
	{`.\a\b`, "./a/b"},
	{"./", "./."},
	{"../", "./.."},
	{"./a/../../b", "../b"},
	{"../..", "../.."},
	{"Acme/my_net/aws", "registry.terraform.io/Acme/my_net/aws"},
	{"Example.COM:443/a/b/c//x/./y/", "example.com/a/b/c//x/y"},
	{"Ümlaut.example:8443/a/b/c//.", "ümlaut.example:8443/a/b/c//."},
	{"a/b/c//", "registry.terraform.io/a/b/c"},
	{"a/b/c///x", "registry.terraform.io/a/b/c///x"},
	{"github.com/o/r", "git::https://github.com/o/r.git"},
	{"github.com/o/r/", "git::https://github.com/o/r.git"},
	{"github.com/o/r/aws", "git::https://github.com/o/r.git//aws"},
	{"github.com/o/r.git/a/b//c?ref=x/y&depth=1", "git::https://github.com/o/r.git//a/b/c?ref=x/y&depth=1"},
	{"github.com/o/r//é x?ref=v1", "git::https://github.com/o/r.git//é x?ref=v1"},
	{"git::github.com/o/r?ref=v1", "git::https://github.com/o/r.git?ref=v1"},
	{"git@example.com:o/r.git//s?ref=x/y&depth=1", "git::ssh://git@example.com/o/r.git//s?depth=1&ref=x%2Fy"},
	{"git::git@example.com:/o/r", "git::ssh://git@example.com/o/r"},
	{"git@ssh.example.com:v3/org/My%20Project/r", "git::ssh://git@ssh.example.com/v3/org/My%2520Project/r"},
	{"git@example.com:~me/é r", "git::ssh://git@example.com/~me/%C3%A9%20r"},
	{"git::ssh://me@example.com:2222/r.git?ref=v1", "git::ssh://me@example.com:2222/r.git?ref=v1"},
	{"git::work:acme/net.git//s?ref=v1", "git::work:acme/net.git//s?ref=v1"},
	{"git::codecommit::us-east-1://r//s", "git::codecommit::us-east-1://r//s"},
	{"bitbucket.org/o/r//s?ref=v1", "git::https://bitbucket.org/o/r.git//s?ref=v1"},
	{"www.googleapis.com/storage/v1/b/k/x.zip", "gcs::https://www.googleapis.com/storage/v1/b/k/x.zip"},
	{"s3.amazonaws.com/b/k.zip", "s3::https://s3.amazonaws.com/b/k.zip"},
	{"b.s3-eu-west-1.amazonaws.com/k.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/k.zip"},
	{
		"b.s3.eu-west-1.amazonaws.com/k/x.zip//s?version=1",
		"s3::https://s3.eu-west-1.amazonaws.com/b/k/x.zip//s?version=1",
	},
	{"hg::https://example.com/r?rev=1", "hg::https://example.com/r?rev=1"},
	{"oci://example.com/r//s?tag=v1", "oci://example.com/r//s?tag=v1"},
	{"HTTPS://Example.com/a.zip//*?b=1&a=//x", "HTTPS://Example.com/a.zip//*?b=1&a=//x"},
	{"/é x/m/", "file:///é x/m/"},
	{"/m//é x", "file:///m//é x"},
	{"git::/r?ref=v1", "git::file:///r?ref=v1"},
}

func TestNormalForms(t *testing.T) {
	for _, c := range normalForms {
		if src, err := modules.ParseSource(c.written, provider.Terraform); err != nil || src.String() != c.normal {
			t.Errorf("%s: got %s, %v; want %s", c.written, src, err, c.normal)
		}
	}
}

var badSources = map[string]string{
	"":                                    `"./"`,
	".":                                   `"./"`,
	"modules/x":                           `"./"`,
	"a/b/UPPER":                           `"./"`,
	"a/b/c?ref=v1":                        `"./"`,
	"git::../repo":                        `"./"`,
	"git::--upload-pack=x":                `"./"`,
	"localhost:8443/a/b/c":                "needs a dot",
	"/a://b":                              "not clear",
	"github.com/o":                        "OWNER/REPOSITORY",
	"a/b/c//../x":                         "out of the package",
	"a/b/c//..":                           "out of the package",
	`https://h.example/a.zip//x\..\..`:    "out of the package",
	"github.com/o/r/../x":                 "out of the package",
	"./a\x1b[2J":                          "control character",
	"git::ext::true":                      "as a command",
	"git::ssh://-oOption/r":               "as an option",
	"git::ssh://-oOption@h.example/r":     "as an option",
	"git@-oOption:r":                      "as an option",
	"git@h.example:-r":                    "as an option",
	"github.com/o/r?ref=--option":         "as a name",
	"github.com/o/r?ref=%2Bmain":          "as a name",
	"github.com/o/r?ref=a:b":              "as a name",
	"github.com/o/r?ref=a%0Ab":            "as a name",
	"git@h.example:r?sshkey=hunter2!":     "base64",
	"git::ssh://git@h.example:o/r":        "port",
	"https://me:hunter2/@h.example/a.zip": "percent-encoded",
	"https://me:hunter2?@h.example/a.zip": "percent-encoded",
	"me:hunter2@h.example/a.zip":          "://",
}

func TestBadSources(t *testing.T) {
	for source, want := range badSources {
		_, err := modules.ParseSource(source, provider.Terraform)
		if err == nil || !strings.Contains(err.Error(), want) ||
			strings.ContainsAny(err.Error(), "\x1b\n") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want a clean error with %q", source, err, want)
		}
	}
}

func TestMistypedSourcesGetASpellingThatWorks(t *testing.T) {
	for written, want := range map[string]string{
		" acme/net/aws ": "acme/net/aws", //nolint:gocritic // The spaces are the mistake.
		"registry.terraform.io/modules/acme/net/aws/latest": "acme/net/aws",
		"https://github.com/o/r":                            "git::https://github.com/o/r",
		"https://github.com/o/r/tree/v1/a/b":                "git::https://github.com/o/r.git//a/b?ref=v1",
		"https://gitlab.com/g/s/r/-/tree/v1":                "git::https://gitlab.com/g/s/r.git?ref=v1",
		"https://me:hunter2@h.example/r.git":                "git::https://h.example/r.git",
		"github.com/o/r@v1":                                 "git::https://github.com/o/r.git?ref=v1",
		"github.com/o/r?ref=v1//s":                          "git::https://github.com/o/r.git//s?ref=v1",
		"gitlab.com/o/r":                                    "git::https://gitlab.com/o/r",
		"git+ssh://git@h.example/r.git#v1":                  "git::ssh://git@h.example/r.git?ref=v1",
		"git::ssh://git@h.example:o/r":                      "git::ssh://git@h.example/o/r",
		"deploy@h.example:o/r.git":                          "git::ssh://deploy@h.example/o/r.git",
		"work:o/r.git":                                      "git::ssh://work/o/r.git",
		"git::https://h.example/r.git/s?tag=v1":             "git::https://h.example/r.git//s?ref=v1",
		"git::ssh://git@h.example:22/r.git":                 "",
		"github.com/o/r.git//s?ref=v1":                      "",
		"https://h.example/a.zip":                           "",
	} {
		_, got, _ := strings.Cut(modaddr.WithSuggestion(provider.ErrNotFound, written).Error(), " try ")
		if strings.Trim(got, `"`) != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestRedacted(t *testing.T) {
	for source, want := range map[string]string{
		"git::https://me:secret@h.example/r//s?ref=v1":            "git::https://h.example/r//s?ref=v1",
		"git::https://secret@h.example/r@x":                       "git::https://h.example/r@x",
		"git::ssh://me:secret@h.example/r?sshkey=c2VjcmV0&ref=v1": "git::ssh://me@h.example/r?ref=v1",
		"https://h.example/a?X-Amz-Signature=s&archive=zip&sig=s": "https://h.example/a?archive=zip",
		"https://h.example/a.zip?secret":                          "https://h.example/a.zip",
		"https://h.example/a.zip?checksum=file:https://s@h/sums":  "https://h.example/a.zip",
		"s3::https://h.example/k?aws_access_key_id=s&version=2":   "s3::https://h.example/k?version=2",
	} {
		if src, err := modules.ParseSource(source, provider.Terraform); err != nil || src.Redacted() != want {
			t.Errorf("%s: got %s, %v; want %s", source, src.Redacted(), err, want)
		}
	}
}

func FuzzParseSource(f *testing.F) {
	for _, c := range normalForms {
		f.Add(c.written)
	}
	for source := range badSources {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, s string) {
		src, err := modules.ParseSource(s, provider.Tofu)
		if err != nil {
			return
		}
		// Otherwise a call would never match its own record.
		if again, err := modules.ParseSource(src.String(), provider.Tofu); err != nil || again != src {
			t.Fatalf("%q has the normal form %q, which reads as %q, %v", s, src, again, err)
		}
	})
}
