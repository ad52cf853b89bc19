// Package root works out the settings of a root module: its folders, its
// dialect, its policies and the CLI configuration that applies to it.
//
// A root module is a folder in which a user would run "terraform init". A job
// makes one [Reader], and asks it for a [Root] for each such folder.
package root

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
	"github.com/tfdeps/tfdeps/verify"
)

// Folders are the three places that a root module is spread over.
type Folders struct {
	// Dir holds the configuration and the provider lock. It is absolute.
	Dir string
	// TeamDir holds the module lock, and the search for .tfdeps.hcl starts there.
	// It is absolute. It is Dir, unless Dir is Terragrunt's working copy of a unit.
	TeamDir string
	// DataDir receives the installed providers and modules. It is spelled as
	// TF_DATA_DIR gives it, so it may be relative to Dir.
	DataDir string
}

// Path returns a path made absolute from the configuration's folder.
func (f Folders) Path(path string) string { return fsx.From(f.Dir, path) }

// DataPath returns the absolute path of DataDir, or of something in it.
func (f Folders) DataPath(elem ...string) string {
	return filepath.Join(f.Path(f.DataDir), filepath.Join(elem...))
}

// LockPath returns the path of the provider lock.
func (f Folders) LockPath() string { return filepath.Join(f.Dir, lockfile.Name) }

// ModuleLockPath returns the path of the module lock.
func (f Folders) ModuleLockPath() string { return filepath.Join(f.TeamDir, lockfile.ModulesName) }

// Settings are what applies to one root module. They are worked out once and
// passed by value, and nothing that they point to is changed afterwards.
type Settings struct {
	Folders
	// Partial says that the folder holds only a part of its configuration, so the
	// lock may have entries and constraints that its files do not explain.
	Partial bool
	// Checkout is the top of the repository or, outside one, the folder at which the
	// search for .tfdeps.hcl stops. Confined says that the job reads nothing beyond it.
	Checkout string
	Confined bool

	Dialect provider.Dialect
	// DialectOrigin names what chose the dialect, such as a file.
	DialectOrigin string
	// Platform is the one to install for.
	Platform provider.Platform

	// Team is what the .tfdeps.hcl files say.
	Team *project.Settings
	// CLI is the real tool's own configuration, such as ~/.terraformrc.
	CLI *cliconfig.Config
	// Cloud is the service that generic hosts, such as localterraform.com, stand for.
	Cloud requirements.Cloud
	// LocalMirrors are the terraform.d/plugins folders of the root and of the
	// starting folder, where they exist and the CLI configuration lets them count.
	LocalMirrors []string

	// Policies are all that apply. TeamPolicies are those among them that come
	// from the repository, which a pull request can edit, and OwnPolicies the rest.
	Policies, TeamPolicies, OwnPolicies []verify.Policy
}

// Aliases maps generic hosts to the host of the root's cloud. As in the real tools,
// a host block for a generic name comes first.
func (s Settings) Aliases() map[provider.Host]provider.Host {
	aliases := s.Cloud.Aliases()
	for host := range s.CLI.Hosts {
		delete(aliases, host)
	}
	return aliases
}

// Apply returns a job's options for reading a configuration, with what depends on the root.
func (s Settings) Apply(opts requirements.Options) requirements.Options {
	opts.Dialect = s.Dialect
	opts.DataDir = s.DataDir
	opts.Checkout = s.Checkout
	opts.Confined = s.Confined
	return opts
}

// WithoutPolicy returns the same settings with no policy, for asking sources
// about packages that are only to be looked at.
func (s Settings) WithoutPolicy() Settings {
	s.Policies, s.TeamPolicies, s.OwnPolicies = nil, nil, nil
	return s
}

// AgePolicies returns the policies that set a minimum release age.
func (s Settings) AgePolicies() []verify.Policy {
	return slices.DeleteFunc(slices.Clone(s.Policies), func(p verify.Policy) bool { return p.MinAge == 0 })
}

// ModulePolicies returns the policies that have rules for module calls.
func (s Settings) ModulePolicies() []verify.Policy {
	return slices.DeleteFunc(slices.Clone(s.Policies), func(p verify.Policy) bool { return p.Modules.IsZero() })
}

// CheckDenied returns the first breach of a policy's deny by a release of a provider.
func (s Settings) CheckDenied(addr provider.Addr, version provider.Version) error {
	for _, p := range s.Policies {
		denials := verify.Policy{Name: p.Name, Deny: p.Deny}
		if err := cmp.Or(denials.CheckAddr(addr), denials.CheckVersion(addr, version)); err != nil {
			return err
		}
	}
	return nil
}

// CheckPolicy applies the rules that need no evidence, before any request is made.
func (s Settings) CheckPolicy(addrs []provider.Addr) error {
	var errs []error
	for _, addr := range addrs {
		_, overridden := s.CLI.DevOverrides[addr]
		for _, p := range s.Policies {
			errs = append(errs, p.CheckAddr(addr))
			if overridden {
				errs = append(errs, p.CheckDevOverride(addr))
			}
		}
	}
	return errors.Join(errs...)
}
