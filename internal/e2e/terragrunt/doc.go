// Package terragrunt tests tfdeps under the real Terragrunt, and on the folders of
// units and Stacks, against a registry on loopback. It has only tests.
package terragrunt
