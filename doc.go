// Package tfdeps does the dependency half of "terraform init" and "tofu init":
// it finds what a configuration needs, chooses versions, fetches and verifies
// modules and providers, and writes the same files as the real tools.
//
// Make a [Client] with [New], and call [Client.Init]:
//
//	client, err := tfdeps.New(tfdeps.Options{})
//	if err != nil {
//		return err
//	}
//	result, err := client.Init(ctx, "envs/prod", tfdeps.InitOptions{})
//
// With zero options it reads the environment and the CLI configuration as the
// real tools do, and keeps packages in a store under the user's cache folder.
//
// # Jobs
//
// Each method of Client is one job of the tfdeps command. A method whose name
// ends in All does its job for many root modules at once: it parses a shared
// module once, fetches a package once, and goes on past a root that fails. In
// its list of folders, "DIR/..." stands for every root module in and below DIR:
// not folders that are only called as modules, nor anything in a folder whose
// name begins with a dot, such as ".terraform".
//
// A relative path in a job's options starts at the root module, as it does
// under the real tools' -chdir.
//
// # Embedding
//
// Nothing here prints, or changes the process's environment or working
// directory. To serve several tenants, make a Client for each, with its own
// Env, Credentials and Scope. To replace where packages come from, who vouches
// for them or where they are kept, see the three interfaces in package provider.
// The packages below this one are useful alone.
//
// # Errors
//
// Use [errors.Is] with the errors of package provider, such as
// [provider.ErrUntrusted], and [errors.As] with types such as
// [provider.ConflictError] and [provider.ChecksumError]. After any error the
// lock files are as they were, and nothing unchecked is installed.
//
// # Compatibility
//
// Whatever this module exports keeps working in later releases, and whatever it
// stores stays readable. Structs may gain fields, so name the fields that you set.
package tfdeps
