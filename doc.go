// Package tfdeps does the dependency half of "terraform init" and "tofu init":
// it finds what a configuration needs, chooses versions, fetches and verifies
// modules and providers, and writes the same files as the real tools.
//
// # Where to start
//
// Make a [Client] with [New], and call [Client.Init] on a root module, which is a
// folder in which you would run "terraform init":
//
//	client, err := tfdeps.New(tfdeps.Options{})
//	if err != nil {
//		return err
//	}
//	result, err := client.Init(ctx, "envs/prod", tfdeps.InitOptions{})
//
// With zero options, a Client reads the environment and the CLI configuration as the
// real tools do. It keeps packages in a store under the user's cache folder.
//
// For a smaller job, start with one of these:
//
//   - [Client.Provider] gets one verified provider, with no root module.
//   - [Client.Module] gets one module.
//   - [Client.Lock] writes a root module's lock for several platforms, and installs nothing.
//   - [Client.UpdateLock] updates one provider in a lock that is held in memory.
//   - [requirements.LoadFS] says what a configuration needs, from files that need not be on disk.
//   - [lockfile.Parse] reads a lock. Neither of these last two needs a Client.
//
// The page docs/embedding.md shows these jobs, and how to test them offline.
//
// # Many root modules
//
// A method whose name ends in All does its job for many root modules at once. They
// share parsed modules, requests and downloads, and the job goes on past a root that
// fails. In its list of folders, "DIR/..." stands for every root module in and below
// DIR. That leaves out folders that are only called as modules, and anything in a
// folder whose name begins with a dot, such as ".terraform".
//
// A relative root module is found from [Options.Dir]. A relative variables file,
// state file or test folder is found from each root module.
//
// # Embedding
//
// Nothing here prints, or changes the process's environment or working
// directory. To serve several tenants, make a Client for each, with its own
// Env, Credentials and Scope. To replace where packages come from, who vouches
// for them or where they are kept, see [provider.Source], [provider.Verifier] and
// [provider.Cache]. The packages below this one are useful alone.
//
// # Errors
//
// [ErrorCode] sorts an error into a stable code. For details, use [errors.As] with
// types such as [provider.ConflictError], [provider.StatusError] and [lockfile.Error].
//
// A root module whose Init or Lock fails keeps its lock files as they were. A method
// whose name ends in All still writes those of the other roots. Only [Client.Upgrade]
// changes all its roots or none.
//
// # Compatibility
//
// Whatever this module exports keeps working in later releases, and whatever it
// stores stays readable. Structs may gain fields, so name the fields that you set.
package tfdeps
