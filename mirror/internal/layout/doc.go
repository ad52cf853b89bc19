// Package layout knows the files of a mirror folder: what they are called, what
// they hold, and how they are locked and replaced. It decides nothing about
// trust, and fetches nothing.
//
// Start with [Folder], the folder of one provider. An [Entry] is a package in it.
// [Index] and [Document] are the two indexes of the network mirror protocol. A
// [Record] keeps a release's evidence, and a [Measurement] the hashes of a zip.
package layout
