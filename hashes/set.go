package hashes

import "slices"

// A Set is a list of hashes. Its methods accept any order and never change the
// receiver; those that return a Set return it sorted and without repeats.
type Set []Hash

// NewSet returns the given hashes sorted, without repeats and without empty ones.
func NewSet(hashes ...Hash) Set {
	var s Set
	for _, h := range hashes {
		if h != "" {
			s = append(s, h)
		}
	}
	slices.Sort(s)
	return slices.Compact(s)
}

// With returns the hashes of s together with more.
func (s Set) With(more ...Hash) Set {
	return NewSet(slices.Concat(s, more)...)
}

// Without returns the hashes of s that are not among unwanted.
func (s Set) Without(unwanted ...Hash) Set {
	drop := NewSet(unwanted...)
	return s.filter(func(h Hash) bool {
		_, found := slices.BinarySearch(drop, h)
		return !found
	})
}

// Only returns the hashes of s that have one of the given schemes.
func (s Set) Only(schemes ...Scheme) Set {
	return s.filter(func(h Hash) bool { return slices.Contains(schemes, h.Scheme()) })
}

// ContainsAny reports whether s holds at least one of the given hashes.
func (s Set) ContainsAny(hashes ...Hash) bool {
	return slices.ContainsFunc(hashes, func(h Hash) bool { return h != "" && slices.Contains(s, h) })
}

func (s Set) filter(keep func(Hash) bool) Set {
	var kept []Hash
	for _, h := range s {
		if keep(h) {
			kept = append(kept, h)
		}
	}
	return NewSet(kept...)
}
