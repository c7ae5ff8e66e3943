package edits

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/wildcard"
	"github.com/settle-harness/settle/scenarios"
)

// Plan is the edits of one resource.
type Plan struct {
	// Fields are those of the spec that the profile does not leave out. A type of Kubernetes' own counts as one.
	Fields []trace.Path
	// Edits has the most valuable first.
	Edits []Edit
}

// Generate returns the edits of a resource's spec.
func Generate(r *scenarios.Resource) (Plan, error) {
	root := field{schema: &schema{}, value: gjson.ParseBytes(r.Sample), stated: true}
	if r.Schema != nil {
		if err := json.Unmarshal(r.Schema, root.schema); err != nil {
			return Plan{}, fmt.Errorf("reading the schema of %s: %w", r.Ref.Kind, err)
		}
	}
	g := &generator{resource: r, given: maps.Clone(r.Values)}
	if spec := root.member("spec"); spec.Type == "object" {
		spec.required, spec.name = true, nil
		g.visit(spec)
	}
	for _, path := range slices.Sorted(maps.Keys(g.given)) {
		g.visitGiven(field{path: path})
	}
	g.addRecovery()
	rank := func(e Edit) int {
		inLists := strings.Count(string(e.Field), "[0]")
		if e.Field.Lookup(r.Sample) != "" || r.Values[e.Field] != nil {
			return 0
		}
		return len(e.Field.Segments()) + 2*inLists + int(e.Risk)
	}
	ranks := make(map[trace.Path]int, len(g.Fields))
	for _, e := range g.Edits {
		if _, ranked := ranks[e.Field]; !ranked {
			ranks[e.Field] = rank(e)
		}
	}
	slices.SortStableFunc(g.Edits, func(a, b Edit) int { return ranks[a.Field] - ranks[b.Field] })
	return g.Plan, nil
}

type generator struct {
	Plan

	resource *scenarios.Resource
	// given holds the profile's values that are yet to be used.
	given map[trace.Path][]string
}

// addRecovery adds the edit that names an image whose Pods fail. The shortest path is likeliest to be that of the main one.
func (g *generator) addRecovery() {
	images := slices.DeleteFunc(slices.Clone(g.Edits), func(e Edit) bool { return e.Image == "" })
	if len(images) > 0 {
		e := slices.MinFunc(images, func(a, b Edit) int { return len(a.Path) - len(b.Path) })
		e.Risk, e.Failing, e.Next = Alone, true, nil
		g.Edits = slices.Insert(g.Edits, 0, e)
	}
}

func (g *generator) visit(f field) {
	if slices.ContainsFunc(g.resource.Skipped, func(pattern string) bool { return wildcard.Match(pattern, string(f.path)) }) {
		return
	}
	if g.given[f.path] != nil {
		g.visitGiven(f)
		return
	}
	if f.leftAlone() {
		g.Fields = append(g.Fields, f.path)
		return
	}
	p, known := f.proposeShape()
	isMap := f.AdditionalProperties != nil || len(f.Properties) == 0
	switch {
	case known:
		g.Fields = append(g.Fields, f.path)
		g.set(f, p)
	case f.isClaim():
		g.visitClaim(f)
	case f.Type == "object" && !f.value.Exists() && f.has("metadata") && f.member("spec").isClaim():
		g.visitClaim(f.member("spec")) // Its metadata is not valid without that.
	case f.Type == "array" && !f.value.Exists() && f.item("0", gjson.Result{}).member("spec").isClaim():
		g.Fields = append(g.Fields, f.path) // The claim templates of a StatefulSet cannot change.
	case f.Type == "array":
		g.visitList(f)
	case f.Type == "object" && isMap:
		g.visitMap(f)
	case f.Type == "object":
		g.visitBlock(f)
	default:
		g.visitScalar(f)
	}
	g.remove(f)
}

func (g *generator) visitGiven(f field) {
	g.Fields = append(g.Fields, f.path)
	for _, text := range g.given[f.path] {
		if value := g.resource.JSON(f.path, text); value != f.path.Lookup(g.resource.Sample) {
			g.Edits = append(g.Edits, Edit{Change: Change{f.path, value}, Field: f.path, With: f.with, Needs: f.needs})
		}
	}
	delete(g.given, f.path)
}

func (g *generator) visitScalar(f field) {
	g.Fields = append(g.Fields, f.path)
	p := f.propose()
	if len(f.Enum) == 0 {
		g.set(f, p)
	}
	for i := 0; len(f.Enum) > 0 && i < len(p.values); i++ {
		one := proposal{values: p.values[i : i+1], risk: p.risk}
		if i == 0 && len(p.values) > 1 && !f.value.Exists() {
			one.next = p.values[1]
		}
		g.set(f, one)
	}
	if fewer := f.value.Float() - 1; f.scales() && fewer >= 1 && f.admits(fewer) {
		g.set(f, proposal{values: []string{strconv.Itoa(int(fewer))}, risk: Alone})
	}
}

// set adds the edit that a proposal calls for.
func (g *generator) set(f field, p proposal) {
	if len(p.values) == 0 {
		return
	}
	const mostFallbacks = 3
	e := Edit{
		Change: Change{f.path, p.values[0]}, Field: f.path, With: f.with, Needs: slices.Concat(f.needs, p.needs),
		Fallbacks: p.values[1:min(len(p.values), 1+mostFallbacks)], Marker: f.marker(), Risk: p.risk, OneWay: p.oneWay, Image: p.image, Invented: p.invented,
	}
	if f.madeUp() && e.Risk == Plain {
		e.Risk = Guess
	}
	if p.next != "" && !f.stated {
		e.follow(e.Change, Change{f.path, p.next})
	}
	g.Edits = append(g.Edits, e)
}

// follow gives an edit a next one, which makes a change in a spec that has had another from the start.
func (e *Edit) follow(given, change Change) {
	e.Next = &Edit{Change: change, Field: e.Field, Given: append(slices.Clip(e.With), given), Needs: e.Needs, Marker: e.Marker}
}

// remove adds the edit that takes away what the sample has.
func (g *generator) remove(f field) {
	protects := func(pattern string) bool { return trace.Path(pattern).Under(f.path) }
	if !f.stated || f.required || slices.ContainsFunc(g.resource.Skipped, protects) {
		return
	}
	if f.Default != nil && (string(f.Default.Raw) == f.value.Raw || !f.value.IsObject() && !f.value.IsArray()) {
		return // The operator would only see another value.
	}
	e := Edit{Change: Change{Path: f.path}, Field: f.path, Risk: Guess}
	switch {
	case f.isQuantity() && f.proposeQuantity().oneWay, f.Type == "string" && f.cannotBeMadeUp():
		return // That would shrink a volume, or leave the version or the address to a default.
	case f.scales(), f.under("storage, persistence, volume, pvc, claim"):
		e.Risk = Alone
	}
	g.Edits = append(g.Edits, e)
}

// visitBlock visits the members of an object. If that is absent they get it, with all that it requires.
func (g *generator) visitBlock(f field) {
	with, needs, ok := f.place()
	if !ok {
		g.Fields = append(g.Fields, f.path)
		return
	}
	f.with, f.needs = with, needs
	before := len(g.Edits)
	for _, key := range keys(f.Properties) {
		member := f.member(key)
		isIdentity := key == "name" && (f.has("labels", "annotations") || strings.HasSuffix(string(f.path), "]") && len(f.Properties) > 1)
		if isIdentity {
			continue
		}
		for _, gate := range []string{"enabled", "enable"} {
			if on := f.member(gate); key != gate && f.has(gate) && on.Type == "boolean" && !on.value.Bool() {
				member.with = append(slices.Clip(member.with), Change{on.path, "true"})
			}
		}
		// An operator that writes the resource back turns a template without a spec into one without containers.
		if pod := f.member("spec"); key == "metadata" && pod.has("containers") && !pod.value.Exists() {
			member.with = append(slices.Clip(member.with), Change{pod.path, `{"containers":[]}`})
		}
		g.visit(member)
	}
	// An optional block may switch something on by being there.
	onlyRequired := len(with) > 0 && with[len(with)-1].Path == f.path
	if len(g.Edits) == before && !f.value.Exists() && onlyRequired {
		last := len(with) - 1
		g.Edits = append(g.Edits, Edit{Change: with[last], Field: f.path, With: with[:last], Needs: needs, Risk: Guess, Invented: true})
	}
}

// place returns what must be set before a member of the field can be.
func (f field) place() (with []Change, needs []Need, ok bool) {
	switch {
	case f.stated:
		return f.with, f.needs, true
	case f.value.Exists():
		if slices.ContainsFunc(f.with, func(c Change) bool { return f.path.Under(c.Path) }) && f.Default == nil || f.defaultsItself() {
			return f.with, f.needs, true
		}
		return append(slices.Clip(f.with), Change{f.path, f.value.Raw}), f.needs, true
	case len(f.Required) == 0:
		return f.with, f.needs, true
	}
	least := f.least()
	if len(least.values) == 0 {
		return nil, nil, false
	}
	return append(slices.Clip(f.with), Change{f.path, least.values[0]}), slices.Concat(f.needs, least.needs), true
}

// defaultsItself reports whether each member of the field's default is that member's own default too.
func (f field) defaultsItself() bool {
	for key, value := range f.value.Map() {
		if member := f.Properties[key]; member.Default == nil || string(member.Default.Raw) != value.Raw {
			return false
		}
	}
	return len(f.Required) == 0 && f.Default != nil
}

// least proposes the smallest value that the schema allows.
func (f field) least() proposal {
	if p, known := f.proposeShape(); known {
		return p
	}
	switch {
	case f.Type == "array" && (f.MinItems == nil || *f.MinItems == 0):
		return proposal{values: []string{"[]"}}
	case f.Type == "array":
		p := f.item("0", gjson.Result{}).least()
		if len(p.values) > 0 {
			p.values = []string{"[" + p.values[0] + "]"}
		}
		return p
	case f.isClaim():
		return proposal{values: []string{`{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"64Gi"}}}`}, risk: Alone}
	case f.Type != "object":
		return f.propose()
	}
	object, whole := []byte("{}"), proposal{risk: Guess}
	for _, key := range keys(f.Properties) {
		member := f.member(key)
		namesItem := key == "name" && strings.HasSuffix(string(f.path), "]")
		if !member.required && !namesItem || member.Default != nil {
			continue
		}
		p := member.least()
		if len(p.values) == 0 {
			return proposal{}
		}
		object, whole.needs = trace.Path("").Child(key).With(object, p.values[0]), append(whole.needs, p.needs...)
		if len(f.Properties) == 1 {
			whole.risk = p.risk
		}
	}
	whole.values = []string{string(object)}
	return whole
}

// visitClaim grows a volume, and moves it to another class.
func (g *generator) visitClaim(f field) {
	if !f.value.Exists() {
		g.Fields = append(g.Fields, f.path)
		p := f.least()
		p.oneWay = true
		g.set(f, p)
		return
	}
	f.with, f.needs, _ = f.place()
	size := f.member("resources").member("requests").member("storage")
	size.required = true
	g.visit(size)
	g.visit(f.member("storageClassName"))
}

func (g *generator) visitMap(f field) {
	g.Fields = append(g.Fields, f.path)
	marker := f.marker()
	entries := f.value.Map()
	if f.stated {
		// A map's entries are alike, so one stands for all, unless each has a type of its own.
		for i, key := range keys(entries) {
			if entry := f.member(key); !strings.Contains(key, "]") && (i == 0 || entry.Type == "object" || f.AdditionalProperties == nil) {
				g.visit(entry)
			}
		}
	}
	entry := f.member(marker)
	isMetadata := f.endsIn("label, annotation, node selector")
	holdsText := entry.Type == "string" && f.AdditionalProperties != nil || isMetadata
	if entry.isQuantity() || !holdsText && (f.AdditionalProperties == nil || f.stated) {
		return
	}
	entry.name = []string{"value"}
	p := entry.least()
	if len(p.values) == 0 {
		return
	}
	with, needs, _ := f.place()
	e := Edit{Change: Change{entry.path, p.values[0]}, Field: f.path, With: with, Needs: needs, Marker: marker, Risk: Guess, Invented: !isMetadata}
	if isMetadata && !f.madeUp() {
		e.Risk = Plain
	}
	if holdsText && p.next != "" {
		// One key gets another value, and one goes while the map stays.
		kept := func(value string) []byte { return trace.Path("").Child(marker).With([]byte(f.merged("{}")), value) }
		both := trace.Path("").Child(marker+"-b").With(kept(p.values[0]), p.values[0])
		e.follow(Change{f.path, string(both)}, Change{f.path, string(kept(p.next))})
	}
	g.Edits = append(g.Edits, e)
}

func (g *generator) visitList(f field) {
	g.Fields = append(g.Fields, f.path)
	var items []string
	for _, item := range f.value.Array() {
		items = append(items, item.Raw)
	}
	list := func(more ...string) string { return "[" + strings.Join(slices.Concat(items, more), ",") + "]" }
	added := f.item(strconv.Itoa(len(items)), gjson.Result{})
	if len(items) > 0 && f.Items == nil {
		added.schema = &schema{Type: typeOf(f.value.Array()[0])}
	}
	p := added.least()
	p.values = slices.DeleteFunc(p.values, func(value string) bool { return value == "{}" || slices.Contains(items, value) })
	hasRoom := f.MaxItems == nil || int64(len(items)) < *f.MaxItems
	if len(p.values) > 0 && hasRoom {
		whole := p
		whole.values = []string{list(p.values[0])}
		if p.next != "" {
			whole.next = list(p.next)
		}
		g.set(f, whole)
		g.Edits[len(g.Edits)-1].Marker = added.marker()
		if added.has("name") && !strings.Contains(p.values[0], added.marker()) {
			g.Edits[len(g.Edits)-1].Marker = added.member("name").marker()
		}
		if next := g.Edits[len(g.Edits)-1].Next; next != nil {
			next.Marker = added.marker()
		}
	}
	if f.stated && len(items) > 1 {
		g.set(f, proposal{values: []string{"[" + strings.Join(items[:len(items)-1], ",") + "]"}, risk: Guess})
	}
	_, known := added.proposeShape()
	switch {
	case f.stated && len(items) > 0:
		first := f.item("0", f.value.Array()[0])
		first.required = true
		if !known || first.has("image") {
			g.visit(first)
		}
	case !known && added.Type == "object" && len(added.Properties) > 1 && len(items) == 0:
		if least := added.least(); len(least.values) > 0 {
			added.value = gjson.Parse(least.values[0])
			added.with, added.needs = append(slices.Clip(f.with), Change{f.path, list(least.values[0])}), slices.Concat(f.needs, least.needs)
			g.visit(added)
		}
	}
}
