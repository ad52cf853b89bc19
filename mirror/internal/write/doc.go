// Package write adds to a mirror folder. [Put] stores one checked archive with its
// evidence, and [RebuildIndexes] makes the indexes agree with the zips. Both lock
// what they change, so any number of processes may share a folder.
package write
