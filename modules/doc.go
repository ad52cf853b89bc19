// Package modules installs the modules that a configuration calls, as the real
// tools do, and enforces the module lock, which they do not have.
//
// Start with [New], which returns an [Installer] for one job. [Installer.Open]
// gives a [Root] for each root module. Hand that to [requirements.Load] as its
// Resolver, and it installs each call as the configuration is read. Then call
// [Root.Finish], which writes modules.json and returns the new module lock.
//
// Registries, git, HTTP and local paths are built in. Any other kind of address
// needs a [Fetcher], such as those of the packages s3, gcs and hg below this one.
// [ParseSource] reads an address without fetching it.
package modules

// This package installs. Addresses are read by internal/modaddr, and packages are
// fetched by modules/internal/fetch, whose sources.go lists the built-in sources.
