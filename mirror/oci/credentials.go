package oci

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
)

// helperMemory lets a job's repositories share one run of a helper, and is
// shorter than the life of the tokens that helpers hand out.
const helperMemory = time.Minute

// A keychain chooses the credentials for a repository.
type keychain struct {
	config  cliconfig.OCIConfig
	env     env.List
	timeout time.Duration // It is zero unless the user has set a time for requests.
	answers memo.Map[helperQuestion, auth.Credential]
}

// A helperQuestion asks one credential helper about one registry.
type helperQuestion struct{ program, registry string }

func newKeychain(config cliconfig.OCIConfig, environ []string, timeout time.Duration) *keychain {
	k := &keychain{config: config, env: slices.Clone(environ), timeout: timeout}
	k.answers.TTL = helperMemory
	return k
}

// A login is one entry of the configuration or of a Docker-style file.
type login struct {
	prefix string // This is a registry and perhaps a path, or "" for all registries.
	origin string // This tells messages where the entry is.
	// One of these is set, unless the entry asks for no credentials.
	helper     string
	credential auth.Credential
	err        error // The entry is malformed, which matters only if it is chosen.
}

// rank says how closely l matches a repository, or is 0 if it does not.
func (l login) rank(name registry.Reference) int {
	host, path, _ := strings.Cut(strings.TrimSuffix(l.prefix, "/"), "/")
	switch {
	case l.prefix == "":
		return 1
	case !strings.EqualFold(host, name.Registry):
		return 0
	case path == "":
		return 2
	case strings.HasPrefix(name.Repository+"/", path+"/"):
		return 3 + strings.Count(path, "/")
	}
	return 0
}

// lookUp returns a repository's credentials, which may be empty, and their origin.
func (k *keychain) lookUp(ctx context.Context, name registry.Reference) (auth.Credential, string, error) {
	logins, err := k.logins()
	if err != nil {
		return auth.EmptyCredential, "", err
	}
	best, rank := login{}, 0
	for _, l := range logins {
		if r := l.rank(name); r > rank {
			best, rank = l, r
		}
	}
	if best.helper == "" {
		return best.credential, best.origin, best.err
	}
	program := "docker-credential-" + best.helper
	origin := text.Line(program) + ", named in " + best.origin
	question := helperQuestion{program: program, registry: name.Registry}
	credential, err := k.answers.Do(ctx, question, func() (auth.Credential, error) {
		return k.askHelper(ctx, program, name.Registry)
	})
	if err != nil {
		err = fmt.Errorf("asking %s: %w", origin, err)
	}
	return credential, origin, err
}

// logins lists all entries in the order that breaks ties.
func (k *keychain) logins() ([]login, error) {
	var logins []login
	for _, c := range k.config.Credentials {
		if c.Prefix == "" {
			return nil, errors.New("an oci_credentials block names no registry")
		}
		logins = append(logins, login{
			prefix: c.Prefix,
			origin: fmt.Sprintf("the block oci_credentials %q", c.Prefix),
			helper: c.DockerHelper,
			credential: auth.Credential{
				Username: c.Username, Password: c.Password,
				AccessToken: c.AccessToken, RefreshToken: c.RefreshToken,
			},
		})
	}
	if k.config.DockerHelper != "" {
		logins = append(logins, login{origin: "the block oci_default_credentials", helper: k.config.DockerHelper})
	}
	if k.config.NoAmbient {
		return logins, nil
	}
	files := k.config.DockerConfigFiles
	ambient := files == nil
	if ambient {
		files = ambientFiles(k.env, runtime.GOOS)
	}
	for _, path := range files {
		more, err := readDockerFile(path)
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
		if ambient && absent {
			continue // Only a file that the user has named must exist.
		}
		if err != nil {
			return nil, fmt.Errorf("reading a Docker-style credentials file: %w; "+
				"repair it, or list other files in docker_style_config_files", err)
		}
		logins = append(logins, more...)
	}
	return logins, nil
}

// ambientFiles lists the files that Podman and Docker write on a system.
func ambientFiles(vars env.List, goos string) []string {
	var files []string
	add := func(dir string, elem ...string) {
		if filepath.IsAbs(dir) {
			files = append(files, filepath.Join(dir, filepath.Join(elem...)))
		}
	}
	home := vars.Get("HOME")
	if goos == "windows" {
		home = cmp.Or(vars.Get("USERPROFILE"), home)
	}
	if goos == "linux" {
		add(vars.Get("XDG_RUNTIME_DIR"), "containers", "auth.json")
	} else {
		add(home, ".config", "containers", "auth.json")
	}
	add(cmp.Or(vars.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "containers", "auth.json")
	add(home, ".docker", "config.json")
	add(home, ".dockercfg")
	return slices.Compact(files)
}

type dockerAuth struct {
	Auth          string `json:"auth"`
	IdentityToken string `json:"identitytoken"`
}

func readDockerFile(path string) ([]login, error) {
	data, err := limits.ReadNamed(path, limits.Settings)
	if err != nil {
		return nil, err
	}
	return parseDockerFile(text.Line(path), data)
}

func parseDockerFile(name string, data []byte) ([]login, error) {
	var file struct {
		Auths       map[string]dockerAuth `json:"auths"`
		CredHelpers map[string]string     `json:"credHelpers"`
		CredsStore  string                `json:"credsStore"`
	}
	data = text.TrimBOM(data)
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(data, &file); err != nil {
		// The decoder's own message may quote a part of a secret.
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n"))
			return nil, fmt.Errorf("%s:%d is not valid JSON", name, line)
		}
		return nil, fmt.Errorf("%s does not have the form of Docker's config.json", name)
	}
	var logins []login
	for _, key := range slices.Sorted(maps.Keys(file.Auths)) {
		// Docker leaves an empty entry where a helper holds the secret.
		if entry := file.Auths[key]; entry != (dockerAuth{}) && dockerPrefix(key) != "" {
			logins = append(logins, entry.login(name, dockerPrefix(key)))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(file.CredHelpers)) {
		prefix := dockerPrefix(key)
		wholeRegistry := prefix != "" && !strings.Contains(prefix, "/")
		if wholeRegistry && file.CredHelpers[key] != "" {
			logins = append(logins, login{prefix: prefix, origin: name, helper: file.CredHelpers[key]})
		}
	}
	if file.CredsStore != "" {
		logins = append(logins, login{origin: name, helper: file.CredsStore})
	}
	return logins, nil
}

// dockerPrefix reads a key. One that is a URL, such as "https://index.docker.io/v1/",
// stands for its whole registry.
func dockerPrefix(key string) string {
	if rest, ok := strings.CutPrefix(key, "https://"); ok {
		key, _, _ = strings.Cut(rest, "/")
	}
	if key == "index.docker.io" {
		return "docker.io"
	}
	return key
}

func (a dockerAuth) login(origin, prefix string) login {
	l := login{prefix: prefix, origin: origin}
	pair, err := base64.StdEncoding.DecodeString(a.Auth)
	user, password, ok := strings.Cut(string(pair), ":")
	if a.Auth != "" && (err != nil || !ok) {
		l.err = fmt.Errorf("%s: the auth value for %q is not the base64 of user:password; log in again", origin, prefix)
	}
	// "echo user:password | base64" leaves a line break at the end.
	password = strings.TrimRight(password, "\r\n")
	l.credential = auth.Credential{Username: user, Password: password, RefreshToken: a.IdentityToken}
	return l
}
