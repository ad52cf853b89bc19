// Package decode reads what the files of one folder say about dependencies. It
// follows no module call, and computes no expression that needs a variable.
//
// Start at [Cache.Module] and [Cache.Tests]. Each file is decoded alone, the same
// for both dialects, and the files of a folder are then merged into a [Module] as
// one dialect does.
package decode
