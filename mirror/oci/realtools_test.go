package oci_test

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/ocitest"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/requirements"
)

const requireWidget = `terraform {
  required_providers {
    widget = { source = "registry.example.com/acme/widget" }
  }
}
`

func mirrorBlock(host string) string {
	return fmt.Sprintf(`
provider_installation {
  oci_mirror {
    repository_template = "%s/${namespace}/${type}"
    include             = ["registry.example.com/*/*"]
  }
}
`, host)
}

func tofuInit(t *testing.T, dir string, environ []string) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), realtools.Path(t, "tofu"), "init", "-no-color")
	cmd.Dir, cmd.Env = dir, environ
	return cmd.CombinedOutput()
}

func pushWithOras(t *testing.T, r *ocitest.Registry, repository, tag string, files map[string]string) {
	repo := must(remote.NewRepository(r.Host + "/" + repository))
	repo.Client = &auth.Client{
		Client: r.Client,
		Credential: auth.StaticCredential(
			r.Host,
			auth.Credential{Username: ocitest.Username, Password: ocitest.Password},
		),
	}
	layer := must(oras.PushBytes(t.Context(), repo, "archive/zip", ocitest.Zip(t, files)))
	manifest := must(
		oras.PackManifest(t.Context(), repo, oras.PackManifestVersion1_1, "application/vnd.opentofu.modulepkg",
			oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}}),
	)
	if err := repo.Tag(t.Context(), manifest, tag); err != nil {
		t.Fatal(err)
	}
}

func TestTofuInstallsWhatWasPublished(t *testing.T) {
	t.Parallel()
	realtools.Path(t, "tofu")
	r, origin := ocitest.Start(t), registrytest.Start(t, registrytest.Options{})
	homeDir, theirs, ours := t.TempDir(), t.TempDir(), t.TempDir()
	environ := append(realtools.Env(homeDir), "SSL_CERT_FILE="+r.CertFile)
	writeFiles(t, homeDir, map[string]string{".tofurc": r.CLIConfig() + mirrorBlock(r.Host)})
	client, template := must(oci.New(optionsFrom(homeDir, environ))), r.Host+"/${namespace}/${type}"

	for _, version := range []string{"1.0.0", "1.2.0+build.5"} {
		for _, pkg := range origin.MustPublish(registrytest.Release{Addr: widget.Addr.String(), Version: version}).Packages {
			must(client.Publish(t.Context(), template, installerFor(t, originSource(origin)), []mirror.Want{want(pkg)}))
		}
	}
	pushWithOras(t, r, "modules/net", "v1", map[string]string{"README.md": "net\n", "inner/main.tf": requireWidget})
	r.PushModule(t, "modules/plain", "latest", map[string]string{"main.tf": "# plain\n"})
	for _, dir := range []string{theirs, ours} {
		writeFiles(t, dir, map[string]string{"main.tf": fmt.Sprintf(
			"module \"net\" { source = \"oci://%s/modules/net//inner?tag=v1\" }\n"+
				"module \"plain\" { source = \"oci://%[1]s/modules/plain\" }\n",
			r.Host,
		)})
	}
	if out, err := tofuInit(t, theirs, environ); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	fetching := modules.New(
		modules.Options{Dialect: provider.Tofu, Fetchers: map[string]modules.Fetcher{"oci": client}},
	)
	defer fetching.Close()
	root := must(fetching.Open(ours, modules.RootOptions{}))
	config := must(requirements.Load(t.Context(), ours, requirements.Options{Dialect: provider.Tofu, Resolver: root}))
	must(root.Finish())
	installer := installerFor(t, must(client.Source(template)))
	result := must(
		installer.Install(
			t.Context(),
			filepath.Join(ours, ".terraform"),
			install.Request{Requirements: config.Requirements()},
		),
	)
	if err := result.Lock.Write(filepath.Join(ours, lockfile.Name)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{
		lockfile.Name,
		".terraform/modules/net/README.md",
		".terraform/modules/net/inner/main.tf",
		".terraform/modules/plain/main.tf",
	} {
		diff := cmp.Diff(
			string(must(os.ReadFile(filepath.Join(theirs, name)))),
			string(must(os.ReadFile(filepath.Join(ours, name)))),
		)
		if diff != "" {
			t.Errorf("%s (-tofu +ours):\n%s", name, diff)
		}
	}
}

func TestTofuHasTheSamePrecedence(t *testing.T) {
	for name, c := range precedence {
		t.Run(name, func(t *testing.T) {
			s, user := gate(t)
			dir, environ := home(t, s.host, c.config+mirrorBlock(s.host), c.files)
			cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
			writeFiles(t, dir, map[string]string{"root/main.tf": requireWidget, "cert.pem": string(cert)})
			out, _ := tofuInit(
				t,
				dir+"/root",
				append(environ, "SSL_CERT_FILE="+dir+"/cert.pem"),
			) // there are no versions
			if (user() == c.user) == c.departs || s.count("", "") == 0 && !c.departs {
				t.Errorf("tofu logged in as %q, and we do as %q\n%s", user(), c.user, out)
			}
		})
	}
}
