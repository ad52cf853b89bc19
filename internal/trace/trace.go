// Package trace carries the cause of some work to the progress events that it gives.
// Roots share their installers, so only the context can say which of them is asking.
package trace

import (
	"context"

	"github.com/tfdeps/tfdeps/provider"
)

type (
	callKey  struct{}
	rootKey  struct{}
	rootsKey struct{}
)

// WithCall returns a context for the work of the call with this name.
func WithCall(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callKey{}, name)
}

// WithRoot returns a context for the work of the root module in dir.
func WithRoot(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, rootKey{}, dir)
}

// WithRoots returns a context for work that many roots share. It has the root that wants each package.
func WithRoots(ctx context.Context, dirs map[provider.Ref]string) context.Context {
	return context.WithValue(ctx, rootsKey{}, dirs)
}

// Stamp returns e with the call and the root of ctx.
func Stamp(ctx context.Context, e provider.Event) provider.Event {
	e.Call, _ = ctx.Value(callKey{}).(string)
	e.Root, _ = ctx.Value(rootKey{}).(string)
	if dirs, _ := ctx.Value(rootsKey{}).(map[provider.Ref]string); dirs[e.Ref] != "" {
		e.Root = dirs[e.Ref]
	}
	return e
}
