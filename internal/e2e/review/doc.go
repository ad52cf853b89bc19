// Package review tests audit, diff, outdated, why, migrate, single upgrades
// and policy from end to end: with the built command, git and the real tools,
// against a registry on loopback. It has only tests.
package review
