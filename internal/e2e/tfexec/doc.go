// Package tfexec tests the stand-in under hashicorp/terraform-exec. It is a module of its own, so that importers of
// tfdeps do not inherit that library. It imports nothing from the module above, and so need not follow its go.mod.
package tfexec
