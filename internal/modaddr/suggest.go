package modaddr

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// A respelling mends one common way to mistype an address.
type respelling struct {
	mistake *regexp.Regexp
	mended  string
}

// respellings apply in order, each to the result of those before it.
var respellings = sync.OnceValue(func() []respelling {
	const forge = `(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)`
	var all []respelling
	for _, r := range [][2]string{
		// The page of a module in a public registry, with or without its version.
		{`^(?:https://)?(?:registry\.terraform\.io/modules|search\.opentofu\.org/module)/([^/]+/[^/]+/[^/]+)(?:/.*)?$`, "$1"},
		// The spellings of pip, npm and Go.
		{`^git\+(https?|ssh|file)://`, "git::$1://"},
		{`^((?:git::)?(?:https://)?` + forge + `/[^?@#]+)[@#]([^?@#]+)$`, "$1?ref=$2"},
		{`^([^?#]+\.git)[@#]([^?@#]+)$`, "$1?ref=$2"},
		// The page of a folder in a repository.
		{`^(?:git::)?(?:https://)?(` + forge + `/[^?]+?)(?:/-)?/tree/([^/?]+)(?:/([^?]*))?$`, "git::https://$1.git//$3?ref=$2"},
		{`//\?`, "?"},
		// A URL of git's without "git::".
		{`^((?:ssh|git)://|https?://[^?]+\.git(?:$|//|\?)|https://` + forge + `/[^/?]+/[^/?]+(?:$|//|\?))`, "git::$1"},
		{`^(?:git::)?((?:gitlab\.com|codeberg\.org|dev\.azure\.com)/|[\w-]+\.[\w.-]+/[^?]+\.git(?:$|//|\?))`, "git::https://$1"},
		// The short form of ssh with another user than git, or mixed with a URL.
		{`^(?:git::)?(?:ssh://)?([\w.-]+@[\w.-]+):/?([^\d/]|\d+[^\d/])`, "git::ssh://$1/$2"},
		{`^(?:git::)?(git@[\w.-]+/)`, "git::ssh://$1"},
		{`^(?:git::)?([\w.-]+):([^/:@]+/[^@]*\.git(?:$|//|\?))`, "git::ssh://$1/$2"},
		// A subdirectory after the query, or after one slash.
		{`^([^?]+)(\?ref=[^&]*?)//([^&]+)$`, "$1//$3$2"},
		{`^(git::[^?]+\.git)/([^/?])`, "$1//$2"},
		// Another name for the ref.
		{`^((?:git::|git@|github\.com/)[^?]+\?)(?:branch|tag|commit|rev|version)=`, "${1}ref="},
	} {
		all = append(all, respelling{regexp.MustCompile(r[0]), r[1]})
	}
	return all
})

// WithSuggestion adds a spelling that is likely to work to the error of an address
// which failed, if there is one. It shows no secret.
func WithSuggestion(err error, written string) error {
	mended := strings.TrimSpace(written)
	for _, r := range respellings() {
		mended = r.mistake.ReplaceAllString(mended, r.mended)
	}
	meant, meantErr := parseSource(mended, "")
	asWritten, _ := parseSource(written, "")
	if meantErr != nil || mended == written || meant == asWritten {
		return err
	}
	if meant.Kind == Package {
		mended = meant.Redacted()
	}
	return fmt.Errorf("%w; if the address is mistyped, try %q", err, mended)
}
