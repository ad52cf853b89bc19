// Package airgap tests module mirrors: what "tfdeps mirror -modules" writes, and what a
// machine that cannot reach the origins makes of it.
package airgap
