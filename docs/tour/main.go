// Tour sets up what docs/tour.md needs. It lays out a small repository in a new
// folder, and serves a signed registry for it on loopback until it is interrupted.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// configuration is the main.tf of each root module.
const configuration = `terraform {
  required_providers {
    widget = { source = "acme/widget", version = "~> 1.2" }
  }
}

module "net" {
  source  = "acme/net/widget"
  version = "1.0.0"
}
`

// environment is a shell script that keeps the tour away from the reader's own settings and store.
const environment = `export PATH="$TOUR/bin:$PATH"
export TF_CLI_CONFIG_FILE="$TOUR/registry.tfrc"
export SSL_CERT_FILE="$TOUR/registry.pem"
export TFDEPS_CACHE_DIR="$TOUR/store"
unset TF_PLUGIN_CACHE_DIR TF_DATA_DIR TFDEPS_DIALECT TFDEPS_POLICY TFDEPS_MODULE_MIRROR
cd "$TOUR/repo"
`

// airGap is the CLI configuration of a machine that has only the mirror. The verb is the mirror's path.
const airGap = `provider_installation {
  filesystem_mirror {
    path = %q
  }
}
`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./docs/tour NEW-FOLDER")
	}
	registry, err := start(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer registry.Close()

	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Println("The registry is running. Go on in a second terminal, and press Ctrl-C here when you are done.")
	<-interrupted.Done()
}

// start makes the folder dir and fills it. The caller must close the registry.
func start(dir string) (*registrytest.Registry, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, fmt.Errorf("the tour needs a folder that does not exist yet: %w", err)
	}
	registry, err := registrytest.New(registrytest.Options{})
	if err != nil {
		return nil, err
	}
	publish(registry)
	if err := layOut(dir, registry); err != nil {
		registry.Close()
		return nil, err
	}
	return registry, nil
}

func publish(registry *registrytest.Registry) {
	platforms := []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"}
	for _, version := range []string{"1.2.0", "1.3.1", "2.0.0"} {
		registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: version, Platforms: platforms})
	}
	registry.MustPublishModule(registrytest.Module{
		Addr:    "acme/net/widget",
		Version: "1.0.0",
		Archive: registrytest.Archive{Files: map[string]string{"main.tf": "output \"name\" { value = \"net\" }\n"}},
	})
}

func layOut(dir string, registry *registrytest.Registry) error {
	quotedDir := "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	files := map[string]string{
		"env.sh":            "TOUR=" + quotedDir + "\n" + environment,
		"registry.tfrc":     registry.CLIConfig(),
		"registry.pem":      string(registry.CertPEM()),
		"airgap.tfrc":       fmt.Sprintf(airGap, filepath.Join(dir, "usb")),
		"repo/dev/main.tf":  configuration,
		"repo/prod/main.tf": configuration,
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
