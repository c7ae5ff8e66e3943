// Package lists treats slices as sets.
package lists

import "slices"

// SortedSet returns the distinct items in order.
func SortedSet[T ~string](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// Unique drops repeated items and keeps the order.
func Unique[T comparable](items []T) []T {
	seen := map[T]bool{}
	var kept []T
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// Without returns the items that are not among the others.
func Without(items, others []string) []string {
	drop := make(map[string]bool, len(others))
	for _, other := range others {
		drop[other] = true
	}
	var kept []string
	for _, item := range items {
		if !drop[item] {
			kept = append(kept, item)
		}
	}
	return kept
}
