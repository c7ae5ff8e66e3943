package scenarios

import "slices"

// Permutations returns every order of the names, starting with the given one.
func Permutations(names ...string) [][]string {
	if len(names) < 2 {
		return [][]string{slices.Clone(names)}
	}
	var orders [][]string
	for i, first := range names {
		for _, rest := range Permutations(slices.Concat(names[:i], names[i+1:])...) {
			orders = append(orders, append([]string{first}, rest...))
		}
	}
	return orders
}
