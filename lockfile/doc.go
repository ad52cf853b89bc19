// Package lockfile reads, writes and compares dependency lock files.
//
// Start with [Read], which gives the [File] of a ".terraform.lock.hcl". Change
// its Providers and save it with [File.Write], which gives the bytes that
// terraform and tofu write, or with [File.Update], which leaves the text of
// unchanged entries alone. [Diff] explains what changed between two files.
//
// The real tools lock no modules, so those have a file of their own beside the
// provider lock. [ReadModules], [Modules] and [DiffModules] do the same for it.
//
// The package has no state. Methods only read their receiver, so they may be
// called concurrently while nothing changes it.
package lockfile
