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
	"log/slog"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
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
	log     *slog.Logger
	warned  sync.Map
}

// A helperQuestion asks one credential helper about one registry.
type helperQuestion struct{ program, registry string }

func newKeychain(opts Options) *keychain {
	k := &keychain{
		config:  opts.Credentials,
		env:     slices.Clone(opts.Env),
		timeout: opts.Timeout,
		log:     cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
	}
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
	// spare marks an entry that tofu ignores. It is often a stale one, left by an older login.
	spare bool
}

// canonicalHost gives the same name for all spellings of one registry.
func canonicalHost(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ":443")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}

// rank says how closely l matches a repository, or is 0 if it does not. Of two
// entries with equal paths, the one that spells the host as the repository does is closer.
func (l login) rank(name registry.Reference) int {
	if l.prefix == "" {
		return 1
	}
	host, path, _ := strings.Cut(strings.TrimSuffix(l.prefix, "/"), "/")
	coversPath := path == "" || strings.HasPrefix(name.Repository+"/", path+"/")
	if canonicalHost(host) != canonicalHost(name.Registry) || !coversPath {
		return 0
	}
	rank := 2
	if path != "" {
		rank += 2 * (1 + strings.Count(path, "/"))
	}
	if host == name.Registry {
		rank++
	}
	return rank
}

// lookUp returns a repository's credentials, which may be empty, and their origin.
func (k *keychain) lookUp(ctx context.Context, name registry.Reference) (auth.Credential, string, error) {
	logins, err := k.logins()
	if err != nil {
		return auth.EmptyCredential, "", err
	}
	credential, origin, err := k.resolve(ctx, k.closest(logins, name, false), name)
	if err != nil || credential != auth.EmptyCredential {
		return credential, origin, err
	}
	return k.resolve(ctx, k.closest(logins, name, true), name)
}

// closest returns the best match among the spare entries, or among the others.
func (k *keychain) closest(logins []login, name registry.Reference, spare bool) login {
	best, bestRank := login{}, 0
	for _, l := range logins {
		rank := l.rank(name)
		switch {
		case l.spare != spare || rank <= bestRank:
		case l.err != nil:
			k.warn(l.err)
		default:
			best, bestRank = l, rank
		}
	}
	return best
}

// warn reports each fault once.
func (k *keychain) warn(err error) {
	message := text.Line(err.Error())
	if _, seen := k.warned.LoadOrStore(message, true); !seen {
		k.log.Warn("ignoring Docker-style credentials", "error", message)
	}
}

// resolve returns an entry's credentials and their origin, asking its helper if it has one.
func (k *keychain) resolve(ctx context.Context, best login, name registry.Reference) (auth.Credential, string, error) {
	if best.helper == "" {
		return best.credential, best.origin, nil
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
		if ambient && err != nil { // Only a file that the user has named must be readable.
			if !absent {
				k.warn(err)
			}
			continue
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
			logins = append(logins, entry.login(name, key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(file.CredHelpers)) {
		prefix := dockerPrefix(key)
		wholeRegistry := prefix != "" && !strings.Contains(prefix, "/")
		if wholeRegistry && file.CredHelpers[key] != "" {
			logins = append(logins, login{prefix: prefix, origin: name, helper: file.CredHelpers[key], spare: prefix != key})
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
	if _, rest, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(rest, "/")
	}
	return key
}

func (a dockerAuth) login(origin, key string) login {
	prefix := dockerPrefix(key)
	l := login{prefix: prefix, origin: origin, spare: prefix != key || a.Auth == ""}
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
