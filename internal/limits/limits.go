// Package limits holds every bound on the size of input. Each is well above
// real use, and the manual lists them.
package limits

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// Sizes, in bytes.
const (
	Discovery   = 1 << 20  // a service discovery document
	Reply       = 32 << 20 // any other JSON reply or mirror index
	Sums        = 1 << 20  // SHA256SUMS
	Signature   = 64 << 10 // its detached signature
	Key         = 1 << 20  // one armoured public key
	ConfigFile  = 32 << 20 // a configuration, test or variables file
	Settings    = 4 << 20  // a lock file, CLI configuration or .tfdeps.hcl
	HelperReply = 1 << 20  // what a credentials helper prints
	State       = 1 << 30  // a state file
	Archive     = 4 << 30  // a provider or module archive
	Unpacked    = 8 << 30  // all that one archive unpacks to
	OCIManifest = 4 << 20  // an OCI index or image manifest, or one page of tags
	ZipIndex    = 24 << 20 // the list of entries at the end of a zip
)

// What one input may make a parser or a decompressor hold or copy, in bytes.
const (
	StateValue      = 100 << 20 // one resource instance or other value of a state
	StateProviders  = 32 << 20  // the different provider configurations that a state names
	XZDictionary    = 256 << 20 // what an xz block needs of its dictionary; "xz -9" asks for 64 MiB
	TemplateCopying = 32 << 30  // copied to join the lines of one file's strings and heredocs
)

// Work on expressions, in the units that package hclx defines.
const (
	Evaluation    = 32 << 20  // for one call of a module
	Configuration = 128 << 20 // for all modules of one configuration
	ConstantWork  = 1 << 10   // for the constants of a file, for each of its bytes
)

// Counts in what is parsed.
const (
	Digits       = 10_000    // in one number
	JSONItems    = 250_000   // in one list or object
	JSONElements = 2_000_000 // in all lists of one document
	OCIItems     = 10_000    // in one list or object of an OCI manifest
	Warnings     = 100       // passed on from one list of versions
	KeyBits      = 16_384    // in an OpenPGP key
)

// Counts.
const (
	Entries     = 100_000 // files and folders in one archive
	PathDepth   = 100     // folders in the name of one archive entry
	Keys        = 100     // signing keys listed for one package
	Submodules  = 1_000   // git submodules in one package, at any depth
	OCITagPages = 1_000   // pages in one repository's list of tags
	OCITags     = 100_000 // tags in that list
	Nesting     = 200     // brackets, blocks and templates in one file
	Operators   = 10_000  // operators chained in one expression
	Blocks      = 100_000 // blocks in one file
	References  = 1000    // locals and variables that refer to one another in a chain
	ModuleDepth = 64      // module calls inside module calls
	ModuleCalls = 50_000  // module calls in one configuration
)

// Silence is how long a server or a helper may take to answer, unless the user sets another time.
const Silence = 20 * time.Second

// ErrExceeded is wrapped by every refusal of input that is past a limit.
var ErrExceeded = errors.New("limit exceeded")

// TooLarge reports that what is larger than limit bytes.
func TooLarge(what string, limit int64) error {
	size := fmt.Sprintf("%d bytes", limit)
	for i, unit := range []string{"KiB", "MiB", "GiB"} {
		scale := int64(1) << (10 * (i + 1))
		if limit >= scale && limit%scale == 0 {
			size = fmt.Sprintf("%d %s", limit/scale, unit)
		}
	}
	return fmt.Errorf("%w: %s is larger than %s", ErrExceeded, what, size)
}

// TooMany reports that there are more than limit of what.
func TooMany(what string, limit int) error {
	return fmt.Errorf("%w: more than %d %s", ErrExceeded, limit, what)
}

// ReadAll reads r to its end, unless that is more than limit bytes away.
func ReadAll(r io.Reader, what string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, TooLarge(what, limit)
	}
	return data, nil
}

// DatePages is how many pages of release dates are read for one provider or module.
const DatePages = 100

// BucketPages is how many pages of a bucket's listing are read for one module.
const BucketPages = 10_000
