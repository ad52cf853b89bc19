// Editlock moves a provider to another address in a lock file, as when a private
// registry takes over the same packages. The other entries keep their bytes.
//
//	editlock .terraform.lock.hcl acme/widget registry.example.com/acme/widget
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: editlock LOCKFILE FROM TO")
	}
	if err := move(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func move(path, oldName, newName string) error {
	lock, err := lockfile.Read(path)
	if err != nil {
		return err
	}
	from, err := provider.ParseAddr(oldName, lock.Dialect)
	if err != nil {
		return err
	}
	to, err := provider.ParseAddr(newName, lock.Dialect)
	if err != nil {
		return err
	}
	entry, ok := lock.Providers[from]
	if !ok {
		return fmt.Errorf("%s does not lock %s", path, from)
	}
	if _, taken := lock.Providers[to]; taken {
		return fmt.Errorf("%s already locks %s", path, to)
	}
	delete(lock.Providers, from)
	lock.Providers[to] = entry
	return lock.Update(path)
}
