// Package requirements finds the providers that a configuration needs, and which
// module, file and line asks for each.
//
// Start at [Load], and take [Config.Requirements] and [Config.State] from its
// result. Load follows local module calls by itself, and others through a
// [Resolver], which the modules package supplies. For a whole repository, call
// [FindRoots] and then Load each root with the same [Cache]. For files that are not
// on disk, call [LoadFS].
//
// # What is read
//
// Every configuration file must be free of syntax errors. Beyond that, only what
// concerns dependencies is checked: an unknown block type gives a warning, and an
// unknown argument is ignored, except inside required_providers, where a
// misspelt "source" would select another provider.
//
// # Expressions
//
// A module's source and version may use variables, locals, path values and
// functions. Only the values that they need are computed, and variables files
// are parsed only then. The Terraform dialect allows only variables declared
// const. Sensitive and ephemeral values are refused, and appear in no message.
//
// As in the real tools, a function such as file reads any file that the process
// can, unless the load is confined.
// The functions for YAML, network addresses, compression, other text
// encodings, passwords, keys, UUIDs and the clock are not available, nor are
// those of providers. A source that needs one gets an error that names it.
package requirements
