// Package cliconfig reads the CLI configuration of terraform and tofu:
// .terraformrc or .tofurc, the files of the configuration folder, and the
// environment variables that go with them.
//
// Start with [Load]. Its [Config] is plain data: it says which installation
// methods to use and builds none of them. [Config.Token] gives a registry's
// token, and [Config.Settings] lists what is in effect and why.
//
// Like the real tools, Load warns of a fault and goes on without the faulty part.
// But where they would then fall back to the public registry, Load returns an
// [Error] that names the file and the line.
//
// Printing or marshalling a value of this package shows no token, password or
// URL query.
package cliconfig

import (
	"fmt"
	"time"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// LocalMirror is the implied mirror of a working directory, relative to it.
// Where it exists it comes before [Config.ImpliedMirrors].
const LocalMirror = "terraform.d/plugins"

// A Config is the effective CLI configuration. Its paths are absolute. It is
// safe for concurrent use while nothing changes it.
type Config struct {
	// Files are the files that were read, in order.
	Files []string

	// PluginCacheDir is "" if no plugin cache is set. It need not exist yet.
	PluginCacheDir string
	// PluginCacheMayBreakLock lets a cached package be used where the lock has
	// no hashes to check it by.
	PluginCacheMayBreakLock bool

	// Hosts replaces service discovery. It maps a host to the URLs of its
	// services, such as "providers.v1". Services that are left out do not exist.
	Hosts map[provider.Host]map[string]string

	// Explicit says that there is a provider_installation block. Only its
	// Methods are to be used then, even if there are none.
	Explicit bool
	Methods  []Method
	// ImpliedMirrors are the standard mirror folders that exist, in order, apart
	// from [LocalMirror]. They apply only if Explicit is false, and a provider
	// found in one of them is never looked up in its registry.
	ImpliedMirrors []string
	// DevOverrides maps providers to the folders of their development builds.
	DevOverrides map[provider.Addr]string

	// Retries is how often a registry request is tried again. It is zero if
	// unset, and negative for never.
	Retries int
	// Timeout bounds each try of a registry request. It is zero if unset.
	Timeout time.Duration
	// DownloadRetries is like Retries, for an archive. Only tofu has the setting.
	DownloadRetries int

	// OCI holds the credentials for OCI registries. Only tofu has these settings.
	OCI OCIConfig

	// Warnings are for the user. Each is one line.
	Warnings []string

	credentials *credentials
	origins     map[string]string // by the name of a Setting
}

// A MethodKind is the name of a block in provider_installation.
type MethodKind string

// The installation methods. Only tofu has OCIMirror.
const (
	Direct           MethodKind = "direct"
	FilesystemMirror MethodKind = "filesystem_mirror"
	NetworkMirror    MethodKind = "network_mirror"
	OCIMirror        MethodKind = "oci_mirror"
)

// A Method is one way to install providers.
type Method struct {
	Kind MethodKind
	// Location is a folder, which need not exist; a URL whose path ends in a
	// slash; or a repository template. It is "" for Direct.
	Location string
	// Include limits the method to matching providers, unless it is empty.
	Include []provider.Pattern
	// Exclude rules providers out, and wins over Include.
	Exclude []provider.Pattern
	// DownloadRetries, unless zero, replaces [Config.DownloadRetries].
	DownloadRetries int
	// TrustAllHashes asks tofu 1.12 to record a network mirror's hashes for all
	// platforms. Package tfdeps ignores it, with a warning.
	TrustAllHashes bool
	// Origin is the block's file and line.
	Origin string
}

// An OCIConfig says where credentials for OCI registries come from.
type OCIConfig struct {
	// Credentials are the oci_credentials blocks, in order.
	Credentials []OCICredentials `json:"credentials,omitempty"`
	// NoAmbient turns the search for Docker-style files off.
	NoAmbient bool `json:"no_ambient,omitempty"`
	// DockerConfigFiles replaces the default list of such files, unless it is nil.
	DockerConfigFiles []string `json:"docker_config_files,omitzero"`
	// DockerHelper names the Docker credential helper for all other registries.
	DockerHelper string `json:"docker_helper,omitempty"`
}

// OCICredentials hold exactly one of: a user name and a password, an access
// token and a refresh token, or the name of a Docker credential helper.
type OCICredentials struct {
	// Prefix is a registry, or a registry and the start of a repository's path.
	Prefix                    string
	Username, Password        string
	AccessToken, RefreshToken string
	DockerHelper              string
}

// An Error is a fault in a configuration file. It never quotes a secret.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	return text.Line(fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
