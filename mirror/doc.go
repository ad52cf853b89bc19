// Package mirror reads, writes, checks and serves provider mirrors.
//
// To install from a mirror, give [NewFilesystem] or [NewNetwork] to an
// installer as its source. To make one, call [Write]; [Verify] checks it with
// no network, and [Prune] removes releases from it. [NewHandler] serves the
// network mirror protocol over any source, and keeps what it fetched in a
// mirror folder.
//
// # The folder
//
// Each provider has a folder HOST/NAMESPACE/TYPE, which holds:
//
//	terraform-provider-TYPE_VERSION_OS_ARCH.zip  a package
//	VERSION/OS_ARCH/                             an unpacked package; read, never written
//	index.json, VERSION.json                     the indexes, as the real tools write them
//	VERSION.evidence                             the release's sums, signature and keys
//	tfdeps.private                               present if credentials were used to fetch the provider
//	.tfdeps-digests                              hashes of unchanged zips; may be deleted
//
// The real tools ignore the last three. Evidence in a mirror is only as good as
// its key: whoever can write the folder can sign with a key of their own, so a
// signature proves something only if the key is HashiCorp's, a partner's or pinned.
package mirror
