package detect_test

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

func init() {
	started := trace.Event{Process: &trace.Process{Name: "operator"}}
	inferred := func(state trace.Readiness) []trace.Waiting {
		return []trace.Waiting{{Inferred: &trace.Inference{Component: trace.Component("a"), Readiness: state}}}
	}
	add := func(detector detect.Detector, class trace.Class, tell func(*bench)) {
		story := stories[0]
		story.detector, story.class, story.tell = detector, class, tell
		stories = append(stories, story)
	}
	add(&detect.Panics{}, trace.Panic, func(b *bench) {
		b.add(trace.Event{Log: &trace.Log{Text: "http: panic serving 127.0.0.1:1: no map"}})
		b.next(trace.Step{})
	})
	add(&detect.Terminals{}, trace.NotReady, func(b *bench) {
		b.next(trace.Step{Intent: trace.Intent{Installed: []string{"a"}}})
		b.add(started)
		b.sample.Controllers = []trace.Controller{{Name: "main", Reconciles: 1, TerminalErrors: 1}}
		b.deadline()
	})
	add(&detect.Inferences{}, trace.NotReady, func(b *bench) {
		b.sample.Waiting = inferred(trace.Stalled)
		b.deadline()
	})
	// Its hold never becomes a finding.
	add(&detect.Silences{}, "", func(b *bench) {
		b.next(trace.Step{On: []string{"a"}})
		b.sample.Waiting = inferred(trace.Unstated)
		b.deadline()
	})
	add(&detect.NoOpUpdates{}, trace.WriteStorm, func(b *bench) {
		update := trace.Event{Request: &trace.Request{Verb: "update", Object: config, Outcome: trace.NoOp}}
		b.add(update)
		b.next(trace.Step{Kind: trace.Probe})
		b.add(started)
		b.add(update)
		b.add(trace.Event{Sample: &trace.Sample{Controllers: []trace.Controller{{Name: "main", Reconciles: 1}}}})
		b.next(trace.Step{})
	})
}
