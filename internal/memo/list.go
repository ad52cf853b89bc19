package memo

import "unique"

// A List stands for a slice in a key, since slices cannot be compared. Two Lists
// are equal if they were made from the same items in the same order.
type List[T comparable] struct {
	last unique.Handle[link[T]]
}

type link[T comparable] struct {
	item   T
	before List[T]
}

// ListOf returns the List of the items.
func ListOf[T comparable](items []T) List[T] {
	var list List[T]
	for _, item := range items {
		list = List[T]{unique.Make(link[T]{item, list})}
	}
	return list
}
