// Package read makes provider sources of mirrors: [Filesystem] for a folder, and
// [Network] for a server. It never changes a mirror.
package read
