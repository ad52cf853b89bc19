// Package modmirror is the stored format of a module mirror: a folder, or a static copy
// of one on a web server, that holds module packages by source and version.
//
// Start with [KeyOf], which turns a call's address into a [Key]. A [Reader] gives the
// [Index] of the key's source, and [Index.Find] picks an [Entry] in it. A [Folder] is a
// Reader that can also be written, verified and pruned. The layout, below the mirror's top:
//
//	modules_v1/NAME-ID/index.json   the entries of one source, such as a registry module or a repository
//	modules_v1/NAME-ID/SHA256.zip   a package, named by the checksum of the zip
//
// ID is a digest of the source, so a reader needs no listing. NAME is only for people.
// No host has an underscore in its name, so readers of providers pass over modules_v1.
//
// Any number of processes may share a folder. A zip is complete before an index names
// it, and leaves the index before it is removed. Each file is replaced by a rename, under
// a lock on the source's folder. A reader takes no lock.
package modmirror
