// Package systems tests the built command with nothing but Go, so that the tests run on every system: there is no
// shell, no git and no real tool. The script .ci/systems runs them under Wine, under qemu and on other file systems.
package systems
