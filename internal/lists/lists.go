// Package lists holds the few operations on slices that package slices lacks.
package lists

import (
	"slices"
	"sync"
)

// Set returns the items as a set.
func Set[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Without returns, in order, the items that are not among unwanted.
func Without[T comparable](items, unwanted []T) []T {
	isUnwanted := Set(unwanted)
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return isUnwanted[item] })
}

// Sorted returns the items in order, each once.
func Sorted[T interface {
	comparable
	Compare(T) int
}](items []T) []T {
	return slices.Compact(slices.SortedFunc(slices.Values(items), T.Compare))
}

// Map returns what convert makes of each item. The result is never nil.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// OrEmpty keeps a list from being null in JSON.
func OrEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// MapAtOnce is [Map] with up to limit calls of convert running at once.
func MapAtOnce[T, U any](items []T, limit int, convert func(T) U) []U {
	converted := make([]U, len(items))
	slots := make(chan struct{}, limit)
	var wg sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			converted[i] = convert(item)
		})
	}
	wg.Wait()
	return converted
}

// Distinct drops repeats and keeps the order.
func Distinct[T comparable](items []T) []T {
	var kept []T
	seen := make(map[T]bool, len(items))
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// GroupBy files the items under their keys. Each group keeps the order of the items.
func GroupBy[T any, K comparable](items []T, keyOf func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		key := keyOf(item)
		groups[key] = append(groups[key], item)
	}
	return groups
}
