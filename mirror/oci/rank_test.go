package oci

import (
	"testing"

	"oras.land/oras-go/v2/registry"
)

func TestDockerHubHasSeveralNames(t *testing.T) {
	names := []string{"docker.io", "index.docker.io", "registry-1.docker.io"}
	for _, key := range append(names, "https://index.docker.io/v1/") {
		for _, host := range names {
			if (login{prefix: dockerPrefix(key)}).rank(registry.Reference{Registry: host, Repository: "a/b"}) == 0 {
				t.Errorf("the key %s does not match %s", key, host)
			}
		}
	}
}
