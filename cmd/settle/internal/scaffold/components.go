package scaffold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/samples"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/internal/lists"
)

const (
	// mostComponents keeps a first exploration to minutes. The others are in the profile as comments.
	mostComponents = 6
	// mostAlternatives bounds the samples that are tried for one kind.
	mostAlternatives = 3
)

// component is one of a draft's, or one that could be.
type component struct {
	// Name is that of its kind or its switch, and id tells it from the other samples of that kind.
	Name, id string
	Sample   *samples.Sample
	// Switch is nil for a component that is a manifest.
	Switch    *samples.Switch
	Namespace string
	// Off says why it is commented out, or is empty.
	Off string

	// requires are components that it refers to, and reads those without any work of their own, which its manifest includes.
	requires, reads []*component
	// dangles means that it refers to a sample that is not likely to be chosen.
	dangles bool
}

// Requires returns the names of the components that it refers to.
func (c *component) Requires() (names []string) {
	for _, other := range c.requires {
		names = append(names, other.Name)
	}
	return names
}

// prerequisites returns all the components that must be there before it.
func (c *component) prerequisites() (all []*component) {
	for _, other := range c.requires {
		all = slices.Concat(all, other.prerequisites(), []*component{other})
	}
	return lists.Unique(all)
}

// findChoices makes components of the switches and the samples.
func (d *draft) findChoices(given samples.Given) error {
	kinds, err := samples.Find(d.project, given)
	if err != nil {
		return err
	}
	taken := []string{"and", "while", "without", "openshift"}
	name := func(wanted string) string {
		free := cmp.Or(samples.Name(wanted), "sample")
		for n, base := 2, free; slices.Contains(taken, free); n++ {
			free = fmt.Sprintf("%s-%d", base, n)
		}
		taken = append(taken, free)
		return free
	}
	var switches [][]*component
	for i, kind := range kinds {
		switch {
		case len(kind.Samples) == 0:
			d.need("a sample of %s that its CRD takes. The first was %s", kind.Kind, kind.Refusal)
		case len(kind.Samples[0].Switches()) > 0:
			top := &component{Name: name(kind.Kind), Sample: kind.Samples[0].SwitchedOff(), Namespace: kind.Samples[0].Namespace(d.watched)}
			top.id, d.Objects = top.Name, append(d.Objects, top)
			for _, found := range kind.Samples[0].Switches() {
				id := name(found.Name)
				switches = append(switches, []*component{{Name: id, id: id, Sample: top.Sample, Switch: &found}})
			}
		case !kind.Samples[0].Shipped:
			var alternatives []*component
			base := name(kind.Kind)
			for n, sample := range kind.Samples[:min(len(kind.Samples), mostAlternatives)] {
				alternatives = append(alternatives, &component{
					Name: base, id: fmt.Sprint(base, ".", n), Sample: sample, Namespace: sample.Namespace(d.watched), dangles: sample.Dangles(kinds[:i]),
				})
			}
			d.choices = append(d.choices, alternatives)
		}
	}
	// What the sample has on is the likeliest to work without anything else.
	off := func(choice []*component) bool { return !choice[0].Switch.IsOn }
	on := slices.DeleteFunc(slices.Clone(switches), off)
	d.choices = slices.Concat(on, d.choices, slices.DeleteFunc(switches, func(choice []*component) bool { return !off(choice) }))
	return nil
}

// triable returns the choices that fit into one profile.
func (d *draft) triable() (all []*component) {
	for _, alternatives := range d.choices {
		if len(all)+len(alternatives) > profile.MaxComponents {
			break
		}
		all = append(all, alternatives...)
	}
	return all
}

// outcome is what came of installing a component.
type outcome struct {
	// passive means that the operator did nothing about it, and trouble says why it cannot be used.
	passive bool
	trouble string
	// failed means that it was installed and did not come up, and dials that the operator sought its operand.
	failed, dials bool
}

// choose takes for each kind the first sample that works. It stops at an error of try.
func (d *draft) choose(try func(*component) (outcome, error)) error {
	var chosen, active []*component
	var passive [][]*component
	triable := d.triable()
	for _, alternatives := range d.choices {
		first := alternatives[0]
		if len(active) == mostComponents || !slices.Contains(triable, first) {
			first.link(active, passive)
			first.Off, chosen = tooMany, append(chosen, first)
			continue
		}
		c, result, err := firstThatWorks(alternatives, active, passive, try)
		switch chosen, c.Off = append(chosen, c), result.trouble; {
		case err != nil:
			return err
		case result.passive:
			c.Off, passive = onlyRead, append(passive, alternatives[slices.Index(alternatives, c):])
		case result.trouble == "":
			active = append(active, c)
		}
	}
	// An exploration should show what is wrong, and not refuse to begin.
	if len(active) == 0 && len(chosen) > 0 {
		d.need("a sample that the operator brings up: none did. For %s, %s", chosen[0].Name, chosen[0].Off)
		chosen[0].Off = ""
	}
	d.Components = chosen
	return nil
}

// The reasons for which a component is commented out, though nothing is wrong with it.
const (
	tooMany  = "a first exploration is kept short"
	untried  = "the trial ended before its turn"
	onlyRead = "the operator writes nothing for it"
)

func firstThatWorks(alternatives, active []*component, passive [][]*component, try func(*component) (outcome, error)) (*component, outcome, error) {
	var first outcome
	for i, c := range alternatives {
		c.link(active, passive)
		result, err := try(c)
		if err != nil || result.trouble == "" {
			return c, result, err
		}
		if i == 0 {
			first = result
		}
	}
	return alternatives[0], first, nil
}

// link works out what the component needs of those that have been chosen. Of a kind that is only read, any sample will do.
func (c *component) link(active []*component, passive [][]*component) {
	refers := func(other *component) bool {
		return c.Switch == nil && other.Switch == nil && c.Sample.Requires(other.Sample)
	}
	c.requires, c.reads = slices.DeleteFunc(slices.Clone(active), func(other *component) bool { return !refers(other) }), nil
	for n, alternatives := range passive {
		if i := slices.IndexFunc(alternatives, refers); i >= 0 {
			alternatives[i].link(nil, passive[:n])
			c.reads = lists.Unique(slices.Concat(c.reads, alternatives[i].reads, alternatives[i:i+1]))
		}
	}
}

// chooseUntried goes by the CRDs and the samples alone.
func (d *draft) chooseUntried() {
	reports := func(choice []*component) bool { return choice[0].Sample.Kind.HasStatus() }
	anyReports := slices.ContainsFunc(d.choices, reports)
	_ = d.choose(func(c *component) (outcome, error) { // It returns only the errors of this function.
		if c.dangles {
			return outcome{trouble: "it refers to another sample than the chosen one"}, nil
		}
		return outcome{passive: anyReports && c.Switch == nil && !c.Sample.Kind.HasStatus()}, nil
	})
}

func (d *draft) active() []*component {
	return slices.DeleteFunc(slices.Clone(d.Components), func(c *component) bool { return c.Off != "" })
}
