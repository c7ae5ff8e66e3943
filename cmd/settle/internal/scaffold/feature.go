package scaffold

import "github.com/settle-harness/settle/scenarios"

func (d *draft) firstFeature() scenarios.Feature {
	const settles, accepted = "the cluster settles within 60 seconds", "no write was rejected"
	feature := scenarios.Feature{
		Title:       d.Name + " comes to rest",
		Description: "Run this with \"settle run\". \"settle steps\" lists what else a scenario can say,\nand \"settle explore\" tries the components in every order.",
	}
	examples := [][]string{{"components"}}
	for _, c := range d.active() {
		var names []string
		for _, needed := range append(c.prerequisites(), c) {
			names = append(names, needed.Name)
		}
		examples = append(examples, []string{scenarios.FormatList(names)})
	}
	if len(examples) == 1 {
		feature.Scenarios = []scenarios.Scenario{{Name: "The operator starts and comes to rest", Then: []string{settles, accepted}}}
		return feature
	}
	install, uninstall := scenarios.Step{Install: []string{"<components>"}}, scenarios.Step{Uninstall: []string{"<components>"}}
	feature.Scenarios = []scenarios.Scenario{{
		Name:     "A sample is installed",
		Route:    scenarios.Route{install},
		Then:     []string{settles, accepted},
		Examples: examples,
	}, {
		Name:     "A sample is removed and leaves nothing behind",
		Route:    scenarios.Route{install, uninstall},
		Then:     []string{settles, "nothing has leaked"},
		Examples: examples,
	}}
	return feature
}
