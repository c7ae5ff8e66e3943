package detect

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// Peers finds user-value-lost where the operator removes a field that a peer has added, and a fight where
// it keeps undoing what a peer insists on.
type Peers struct {
	Base

	// writing is the open step's, or nil.
	writing *peerWrite
	writes  []*peerWrite
}

type peerWrite struct {
	trace.Injection

	// fields are the peer's, and lost those among them that the operator has undone, so many times.
	fields, lost []trace.Field
	reverts      int
	writer       string
	reported     bool
}

// Observe follows the fields that peers have written.
func (p *Peers) Observe(_ *View, e *Event) Report {
	switch in, c := e.Injection, e.Change; {
	case e.Scenario != nil:
		*p = Peers{}
	case e.Step != nil:
		p.writing = nil
	case in != nil && in.Kind == trace.PeerWrite && in.Phase == trace.Armed:
		p.writing = &peerWrite{Injection: *in}
		p.writes = append(p.writes, p.writing)
	case c == nil || c.Op != trace.Updated:
	case c.Writer == trace.PeerManager && p.writing != nil && p.writing.Object == c.Object && p.writing.fields == nil:
		p.writing.fields = withoutOrder(c.Fields)
	case c.Actor == trace.Operator:
		for _, w := range p.writes {
			w.undoneBy(c)
		}
	}
	return Report{}
}

func (w *peerWrite) undoneBy(c *trace.Change) {
	if c.Object != w.Object {
		return
	}
	lost := slices.DeleteFunc(slices.Clone(w.fields), func(own trace.Field) bool {
		return !slices.ContainsFunc(c.Fields, func(f trace.Field) bool { return f.Path == own.Path && f.From == own.To && f.To == own.From })
	})
	// An empty map that the peer's key has filled is no value of the peer's.
	lost = slices.DeleteFunc(lost, func(f trace.Field) bool { return f.To == "" })
	if len(lost) > 0 {
		w.lost, w.reverts, w.writer = lost, w.reverts+1, c.Writer
	}
}

// Conclude judges each write that has been undone. To put back a value of its own once is the operator's right.
func (p *Peers) Conclude(v *View, o Outcome) (report Report) {
	for _, w := range p.writes {
		added := slices.DeleteFunc(slices.Clone(w.lost), func(f trace.Field) bool { return f.From != "" })
		f := NewFinding(trace.UserValueLost, world.Display(w.Object), "has lost what a peer added, which the operator had never set")
		f.Identity, f.Writers = world.Hashless(w.Object), []string{w.writer}
		switch {
		case w.reported || !o.Settled && !o.Failed:
			continue
		case w.Insists && w.reverts >= v.Thresholds.MinReturns:
			f.Class, f.Summary = trace.Fight, "was set back "+words.Count(w.reverts, "time")+" against a peer that insists"
			f.Writers, added = append(f.Writers, trace.PeerManager), w.lost
		case len(added) == 0:
			continue
		}
		f.Fields = describeLost(added)
		w.reported, report.Findings = true, append(report.Findings, f)
	}
	return report
}

// describeLost shows a list's item that has gone as one field, and not with all that the API server filled in.
func describeLost(lost []trace.Field) (fields []FieldValues) {
	for _, field := range lost {
		if item, isName := strings.CutSuffix(string(field.Path), "].name"); isName && field.From == "" {
			return []FieldValues{{Path: trace.Path(item + "]"), Note: "was removed"}}
		}
		fields = append(fields, describe(field.Path, field.To, field.From))
	}
	return fields
}
