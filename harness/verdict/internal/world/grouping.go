package world

import (
	"maps"
	"slices"
	"strings"
)

const (
	// minFixedRun is how many characters names must go on sharing after a branch for that not to be chance.
	minFixedRun = 2
	// strays is the share of names, as one in so many, that may differ within a fixed part.
	strays = 10
)

// GroupStems sorts the stems of new objects of one kind and namespace into families of more than few
// objects. It takes the number of objects with each stem, and returns the stems of each family by the
// prefix that names it.
//
// A stem that many objects have is a family as it is. Any other stem still holds random characters.
// Such stems are followed for as long as nearly all agree, and their family is named up to where they fan out.
func GroupStems(counts map[string]int, few int) map[string][]string {
	g := grouping{counts: counts, few: few, families: map[string][]string{}}
	all := slices.Sorted(maps.Keys(counts))
	total := g.objects(all)
	var whole, rare, rest []string
	for _, stem := range all {
		if counts[stem] > few && counts[stem]*strays >= total {
			whole = append(whole, stem)
		} else {
			rare = append(rare, stem)
		}
	}
	for _, stem := range g.branchOut(rare, 0) {
		stray := slices.ContainsFunc(whole, func(family string) bool { return family != "" && strings.HasPrefix(stem, family) })
		if !stray {
			rest = append(rest, stem)
		}
	}
	found := maps.Clone(g.families)
	for _, stem := range whole {
		// The stem of a hexadecimal counter holds its leading digits, which the rare stems give away.
		prefix := stem
		if found[fixedPart(stem)] != nil {
			prefix = fixedPart(stem)
		}
		g.families[prefix] = append(g.families[prefix], stem)
	}
	if g.objects(rest) > few {
		g.families[""] = append(g.families[""], rest...)
	}
	return g.families
}

type grouping struct {
	counts   map[string]int
	few      int
	families map[string][]string
}

func (g *grouping) objects(stems []string) (total int) {
	for _, stem := range stems {
		total += g.counts[stem]
	}
	return total
}

// branches splits sorted stems that agree up to depth by their next character, and sets apart the
// one that ends there.
func branches(stems []string, depth int) (ended []string, next [][]string) {
	if len(stems) > 0 && len(stems[0]) == depth {
		ended, stems = []string{stems[0]}, stems[1:]
	}
	for len(stems) > 0 {
		n := 1
		for n < len(stems) && stems[n][depth] == stems[0][depth] {
			n++
		}
		next, stems = append(next, stems[:n]), stems[n:]
	}
	return ended, next
}

// branchOut looks for families in each branch, and returns the stems that are in none.
func (g *grouping) branchOut(stems []string, depth int) []string {
	rest, next := branches(stems, depth)
	for _, branch := range next {
		if g.objects(branch) > g.few {
			branch = g.follow(branch, depth+1)
		}
		rest = append(rest, branch...)
	}
	return rest
}

// follow goes along one branch while nearly all of its stems agree, and makes them a family if that
// is far enough. It returns the stems that are in none.
func (g *grouping) follow(stems []string, depth int) (rest []string) {
	end := depth
	for {
		total := g.objects(stems)
		ended, next := branches(stems, end)
		trunk := slices.IndexFunc(next, func(branch []string) bool { return (total-g.objects(branch))*strays <= total })
		if trunk < 0 {
			break
		}
		stems, end = next[trunk], end+1
		rest = slices.Concat(rest, ended, slices.Concat(slices.Delete(next, trunk, trunk+1)...))
	}
	members := g.branchOut(stems, end)
	if end-depth < minFixedRun || g.objects(members) <= g.few {
		return append(rest, members...)
	}
	prefix := fixedPart(stems[0][:end])
	g.families[prefix] = append(g.families[prefix], members...)
	return rest
}
