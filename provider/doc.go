// Package provider is the vocabulary that the other packages share.
//
// An [Addr] names a provider, and a [Ref] one package of it: an address, a
// [Version] and a [Platform]. Strings are parsed once, by [ParseAddr],
// [ParseVersion], [ParseConstraints] and their like, and the typed values are
// passed on. Where terraform and tofu differ, a [Dialect] says which to follow.
//
// # The three seams
//
// A [Source] says which versions exist and where a [Package] is. A [Verifier]
// judges the package's [Evidence]. A [Cache] keeps packages that were checked.
// The installer hashes what a Source delivers and compares it with the lock
// itself, so no Source or Verifier can make it install what the lock excludes.
// A Cache is trusted for the hashes that it reports, as the user's own disk is.
package provider
