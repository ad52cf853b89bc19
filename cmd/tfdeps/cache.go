package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
)

// onStore makes an action of a job on the store.
func (a *app) onStore(do func(context.Context, *cache.Store) error) action {
	return func(ctx context.Context, _ []string) error {
		client, err := a.client()
		if err != nil {
			return err
		}
		if client.Store() == nil {
			return errors.New("there is no store, since there is no home folder; set TFDEPS_CACHE_DIR")
		}
		return do(ctx, client.Store())
	}
}

func cacheInfoCommand() command {
	return command{
		name:    "cache info",
		summary: "Show what the store holds",
		help: `
Lists the packages and schemas in the store, from the least recently used.
The store is TFDEPS_CACHE_DIR, or "tfdeps" in the user's cache folder.`,
		setup: func(a *app, _ *flag.FlagSet) action {
			return a.onStore(func(ctx context.Context, store *cache.Store) error {
				info, err := store.Info(ctx)
				if err != nil {
					return err
				}
				return show(a, info, nil, func(w io.Writer) {
					printItems(w, info.Items)
					fmt.Fprintf(w, "%s (format %d): %s, %s; facts about %s.\n", text.Line(info.Dir), info.FormatVersion,
						countItems(info.Items, ""), byteSize(info.Size), text.Count(info.Facts, "archive"))
				})
			})
		},
	}
}

func cacheVerifyCommand() command {
	return command{
		name:    "cache verify",
		summary: "Hash everything in the store again",
		help: `
Hashes every package and schema in the store, trusting no stamp. Damaged ones are
removed, so that they are fetched again when needed, and the exit status is then 1.`,
		setup: func(a *app, _ *flag.FlagSet) action {
			return a.onStore(func(ctx context.Context, store *cache.Store) error {
				result, failure := store.Verify(ctx)
				if result == nil {
					return failure
				}
				if failure == nil {
					failure = damageError(result.Damaged)
				}
				return errors.Join(show(a, result, nil, func(w io.Writer) {
					printItems(w, result.Damaged)
					checked := countKinds(result.Checked-result.Schemas, result.Schemas, "")
					fmt.Fprintf(w, "Checked %s: %d damaged.\n", checked, len(result.Damaged))
				}), failure)
			})
		},
	}
}

// damageError returns nil if nothing was damaged. A schema needs no remedy, since
// the real tool is asked again.
func damageError(damaged []cache.Item) error {
	if len(damaged) == 0 {
		return nil
	}
	remedy := ""
	if countSchemas(damaged) < len(damaged) {
		remedy = `; run "tfdeps init" where they are used`
	}
	return fmt.Errorf("removed %s from the store%s", countItems(damaged, "damaged "), remedy)
}

func cachePruneCommand() command {
	return command{
		name:    "cache prune",
		summary: "Remove packages from the store",
		help: `
Removes packages and schemas by age of last use or by total size, and whatever
killed runs left behind. The small facts about archives stay. It is safe beside
running installs, and working directories keep working unless made with
-link=symlink.`,
		setup: func(a *app, f *flag.FlagSet) action {
			var opts cache.PruneOptions
			f.Func("older-than",
				"Remove what was last used more than `AGE` ago, such as 30d or 12h.",
				func(s string) (err error) {
					opts.UnusedFor, err = parseAge(s)
					opts.All = opts.All || opts.UnusedFor == 0
					return err
				})
			f.Func("max-size",
				"Remove the least recently used until the rest fits in `SIZE`, such as 5GB or 500MiB.",
				func(s string) (err error) {
					opts.MaxSize, err = parseSize(s)
					opts.All = opts.All || opts.MaxSize == 0
					return err
				})
			f.BoolVar(&opts.All, "all", false, "Remove every package and schema.")
			f.BoolVar(&opts.DryRun, "dry-run", false, "Only list what would be removed.")
			return a.onStore(func(ctx context.Context, store *cache.Store) error {
				result, err := store.Prune(ctx, opts)
				if err != nil {
					return err
				}
				return show(a, result, nil, func(w io.Writer) {
					printItems(w, result.Removed)
					fmt.Fprintf(w, "%s %s, %s; %s stays.\n", removed(opts.DryRun),
						countItems(result.Removed, ""), byteSize(result.Freed), byteSize(result.Kept))
					if opts == (cache.PruneOptions{DryRun: opts.DryRun}) {
						fmt.Fprintln(w, "To remove packages, give -older-than, -max-size or -all.")
					}
				})
			})
		},
	}
}

func printItems(w io.Writer, items []cache.Item) {
	for _, item := range items {
		name := text.Join(item.Packages)
		if name == "" {
			name = fmt.Sprintf("%s %.12s", item.Kind, item.ID)
		}
		if item.Kind == cache.ArchiveItem && len(item.Packages) > 0 {
			name = "archive of " + name
		}
		if item.Tool != "" {
			name = fmt.Sprintf("schema of %s, from %s", name, item.Tool)
		}
		fmt.Fprintf(w, "- %s: %s, last used %s\n", text.Line(name), byteSize(item.Size), item.LastUsed.Format("2006-01-02 15:04"))
	}
}

func countSchemas(items []cache.Item) (n int) {
	for _, item := range items {
		if item.Kind == cache.SchemaItem {
			n++
		}
	}
	return n
}

// countItems says how many packages and schemas there are, with the adjective before each noun.
func countItems(items []cache.Item, adjective string) string {
	schemas := countSchemas(items)
	return countKinds(len(items)-schemas, schemas, adjective)
}

func countKinds(packages, schemas int, adjective string) string {
	switch {
	case schemas == 0:
		return text.Count(packages, adjective+"package")
	case packages == 0:
		return text.Count(schemas, adjective+"schema")
	}
	return text.Count(packages, adjective+"package") + " and " + text.Count(schemas, adjective+"schema")
}

// parseAge is [time.ParseDuration] with days.
func parseAge(s string) (time.Duration, error) {
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(s, "d"); ok {
		s, unit = days+"h", 24
	}
	age, err := time.ParseDuration(s)
	if err != nil || age < 0 || age > math.MaxInt64/unit {
		return 0, errors.New("write an age such as 30d, 12h or 90m")
	}
	return age * unit, nil
}

var sizeSyntax = lazyregexp.New(`^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?$`)

func parseSize(s string) (int64, error) {
	invalid := errors.New("write a size such as 5GB, 500MiB or a number of bytes")
	m := sizeSyntax.FindStringSubmatch(strings.ToLower(s))
	if m == nil {
		return 0, invalid
	}
	size, err := strconv.ParseFloat(m[1], 64)
	prefix, isBinary := m[2], m[3] != ""
	base := 1000.0
	if isBinary {
		base = 1024
	}
	if prefix != "" {
		size *= math.Pow(base, float64(strings.Index("kmgt", prefix)+1))
	}
	if err != nil || size >= math.MaxInt64 {
		return 0, invalid
	}
	return int64(size), nil
}
