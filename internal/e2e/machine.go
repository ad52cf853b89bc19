package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// Options describe a new machine. The zero value works.
type Options struct {
	// Dialect is the tool that the user works with. If it is empty, tfdeps is left to work it out.
	Dialect provider.Dialect
	// Registry is one that several machines share. If it is nil, the machine gets an empty one of its own.
	Registry *registrytest.Registry
	// Hosts are the names that the registry stands in for. The default is the two public registries.
	Hosts []provider.Host
	// DirName names the working folder, which is in the home folder. The default is "work".
	DirName string
}

// A Machine is one user's computer. Its programs see nothing of the real user's but the PATH, and are kept on
// loopback. Its methods fail the test on an error.
//
// A test may change the fields between commands. A copy of a Machine shares its folders, and has an environment of its
// own.
type Machine struct {
	*testing.T
	Dialect  provider.Dialect
	Registry *registrytest.Registry
	Home     string
	Dir      string // where commands run, and where relative names start

	hosts []provider.Host
	env   []string
}

// NewMachine returns a machine with an empty working folder, and with the built tfdeps first on its PATH.
func NewMachine(t *testing.T, opts Options) Machine {
	t.Helper()
	if opts.Registry == nil {
		opts.Registry = registrytest.Start(t, registrytest.Options{})
	}
	if opts.DirName == "" {
		opts.DirName = "work"
	}
	home := Folder(t, "")
	m := Machine{
		T:        t,
		Dialect:  opts.Dialect,
		Registry: opts.Registry,
		Home:     home,
		Dir:      filepath.Join(home, opts.DirName),
		hosts:    opts.Hosts,
		env:      realtools.Env(home),
	}
	m.Must(os.Mkdir(m.Dir, 0o755))
	m.Write(m.CertFile(), string(m.Registry.CertPEM()))
	m.Configure("")
	if runtime.GOOS == "windows" {
		// There the default file is in the real account's folder, whatever the environment says.
		m.Export("TF_CLI_CONFIG_FILE", m.ConfigFile())
	}
	m.Export("SSL_CERT_FILE", m.CertFile())
	m.Export("GIT_CEILING_DIRECTORIES", home)
	m.PrependPath(filepath.Dir(Tfdeps(t)))
	return m
}

// InBothDialects runs a subtest for each dialect, and marks t as parallel.
func InBothDialects(t *testing.T, test func(t *testing.T, dialect provider.Dialect)) {
	t.Parallel()
	for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		t.Run(dialect.String(), func(t *testing.T) { test(t, dialect) })
	}
}

// CertFile returns the file with the certificate that the machine trusts. Every TLS server of httptest uses it.
func (m *Machine) CertFile() string { return filepath.Join(m.Home, "cert.pem") }

// ConfigFile returns the file of the CLI configuration, which both dialects find through the home folder.
func (m *Machine) ConfigFile() string { return filepath.Join(m.Home, ".terraformrc") }

// Configure replaces the CLI configuration by the host blocks that lead to the registry, followed by text.
func (m *Machine) Configure(text string) {
	m.Helper()
	m.Write(m.ConfigFile(), m.Registry.CLIConfig(m.hosts...)+"\n"+text)
}

// Export sets an environment variable for later commands.
func (m *Machine) Export(name, value string) {
	m.Unset(name)
	m.env = append(m.env, name+"="+value)
}

// Unset removes an environment variable for later commands.
func (m *Machine) Unset(name string) {
	// The list is cloned because a copy of the machine may share it.
	m.env = slices.DeleteFunc(slices.Clone(m.env), func(entry string) bool {
		return strings.HasPrefix(entry, name+"=")
	})
}

// PrependPath puts a folder first on the PATH of later commands.
func (m *Machine) PrependPath(dir string) {
	for _, entry := range m.env {
		if rest, found := strings.CutPrefix(entry, "PATH="); found {
			dir += string(os.PathListSeparator) + rest
		}
	}
	m.Export("PATH", dir)
}

// Must fails the test if there is an error.
func (m *Machine) Must(err error) {
	m.Helper()
	Check(m, err)
}

// Path returns the full path of a name in the working folder. An absolute path is returned as it is.
func (m *Machine) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.Dir, name)
}

// Write writes one file as [WriteFiles] does.
func (m *Machine) Write(name, content string) {
	m.Helper()
	writeFile(m, m.Path(name), content)
}

// Read returns the content of a file, which must exist.
func (m *Machine) Read(name string) string {
	m.Helper()
	data, err := os.ReadFile(m.Path(name))
	m.Must(err)
	return string(data)
}

// Remove removes files and folders, if they exist.
func (m *Machine) Remove(names ...string) {
	m.Helper()
	for _, name := range names {
		m.Must(os.RemoveAll(m.Path(name)))
	}
}
