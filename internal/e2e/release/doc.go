// Package release tests what users install and run tfdeps with: the archives of a release, the GitHub action and the
// hooks for pre-commit.
package release
