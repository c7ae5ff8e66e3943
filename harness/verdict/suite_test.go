package verdict_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestVerdict(t *testing.T) { testenv.Run(t, "verdict") }

const (
	operator = "operator"
	tick     = 50 * time.Millisecond
)

var (
	config  = configMap("config")
	crd     = trace.CRD("widgets.example.com")
	widget  = trace.Ref{Group: "example.com", Kind: "Widget", Namespace: "ns", Name: "mine"}
	started = time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)
)

func configMap(name string) trace.Ref {
	return trace.Ref{Kind: "ConfigMap", Namespace: "ns", Name: name}
}

func stamp(i int) string { return started.Add(time.Duration(i) * time.Second).Format(time.RFC3339) }

// run builds a trace, and drives a judge with it as the harness does.
type run struct {
	*verdict.Judge

	states *verdict.EndStates
	events []trace.Event
	now    time.Duration
	// sample is what the next samples show; it has one controller unless the run is unmetered.
	sample    trace.Sample
	objects   map[trace.Ref]*version
	installed []string
}

type version struct {
	uid    string
	fields map[string]string
}

// begin returns a run whose first scenario has started the operator.
func begin(adjust ...func(*trace.Header)) *run {
	r := open(adjust...)
	r.scenario(trace.Scenario{Name: "first"})
	return r
}

func open(adjust ...func(*trace.Header)) *run {
	r := &run{states: &verdict.EndStates{}, objects: map[trace.Ref]*version{}}
	r.Judge = verdict.NewJudge(r.states)
	header := trace.Header{Version: trace.FormatVersion, Started: started, Bounds: trace.DefaultBounds()}
	for _, change := range adjust {
		change(&header)
	}
	r.add(trace.Event{Header: &header})
	return r
}

func accepting(entries ...trace.Accept) func(*trace.Header) {
	return func(h *trace.Header) { h.Accept = entries }
}

func (r *run) add(e trace.Event) {
	e.At = r.now
	r.events = append(r.events, e)
	r.Observe(&e)
}

// scenario ends the open scenario, empties the cluster and starts another.
func (r *run) scenario(s trace.Scenario) {
	r.result()
	for ref := range r.objects {
		r.remove(ref)
	}
	r.installed = nil
	r.add(trace.Event{Scenario: &s})
	r.step(trace.Step{Kind: trace.Start, Text: "start"})
	r.restart(false)
	r.rest()
}

func (r *run) restart(awaited bool) {
	r.sample = trace.Sample{Metered: true, Controllers: []trace.Controller{{Name: "main"}}}
	r.add(trace.Event{Process: &trace.Process{Name: operator, Awaited: awaited}})
}

func (r *run) unmetered() {
	r.restart(false)
	r.sample = trace.Sample{}
}

func (r *run) step(s trace.Step) {
	s.Installed = slices.Clone(r.installed)
	if s.Unmanaged != "" {
		s.LeftUnmanaged = []string{s.Unmanaged}
	}
	r.add(trace.Event{Step: &s})
}

// ask opens a step with a write that the operator has yet to answer.
func (r *run) ask(s trace.Step) {
	s.Kind = trace.Action
	r.installed = slices.DeleteFunc(append(r.installed, s.On...), func(name string) bool { return slices.Contains(s.Off, name) })
	slices.Sort(r.installed)
	r.step(s)
	r.add(trace.Event{Write: &trace.Write{Verb: trace.VerbSwitch, Object: trace.Ref{Kind: "Cluster", Name: "top"}, Awaited: true}})
}

func (r *run) install(names ...string) {
	r.ask(trace.Step{Text: "I install " + strings.Join(names, " and "), On: names})
	r.reconcile()
}

func (r *run) uninstall(name string) {
	r.ask(trace.Step{Text: "I uninstall " + name, Off: []string{name}})
	r.reconcile()
}

func (r *run) probe() {
	r.step(trace.Step{Kind: trace.Probe, Text: "I restart the operator"})
	r.restart(true)
	r.reconcile()
}

func (r *run) controller() *trace.Controller { return &r.sample.Controllers[0] }

func (r *run) reconcile() {
	if r.sample.Traffic++; r.sample.Metered {
		r.controller().Reconciles++
	}
}

func (r *run) fail() {
	if r.reconcile(); r.sample.Metered {
		r.controller().Errors++
	}
}

// set has the operator create or update an object, given paths and their values.
func (r *run) set(ref trace.Ref, pairs ...string) {
	r.change(trace.Change{Object: ref, Writer: operator}, pairs...)
}

func (r *run) change(c trace.Change, pairs ...string) {
	c.Op = trace.Updated
	if r.objects[c.Object] == nil {
		c.Op, r.objects[c.Object] = trace.Created, &version{uid: "uid-" + strconv.Itoa(len(r.events)), fields: map[string]string{}}
	}
	o := r.objects[c.Object]
	for pair := range slices.Chunk(pairs, 2) {
		if value := strconv.Quote(pair[1]); value != o.fields[pair[0]] {
			c.Fields = append(c.Fields, trace.Field{Path: trace.Path(pair[0]), From: o.fields[pair[0]], To: value})
			o.fields[pair[0]] = value
		}
	}
	c.UID, c.Actor = o.uid, cmp.Or(c.Actor, trace.ActorOf(c.Writer))
	r.add(trace.Event{Change: &c})
}

func (r *run) remove(ref trace.Ref) {
	if o := r.objects[ref]; o != nil {
		delete(r.objects, ref)
		r.add(trace.Event{Change: &trace.Change{Op: trace.Deleted, Object: ref, UID: o.uid}})
	}
}

func (r *run) request(ref trace.Ref, outcome trace.Outcome, code int) {
	r.sample.Traffic++
	r.add(trace.Event{Request: &trace.Request{Verb: "update", Object: ref, Outcome: outcome, Code: code, Message: "because"}})
}

// look lets a tick pass and takes a sample.
func (r *run) look() verdict.Progress {
	r.now += tick
	sample := r.sample
	sample.Controllers = slices.Clone(sample.Controllers)
	r.add(trace.Event{Sample: &sample})
	return r.Progress()
}

// during ends the step once the judge has seen enough or, after linger, rest. Until then it calls
// act before each sample.
func (r *run) during(linger time.Duration, act func(i int)) {
	from := r.now
	for i := 0; ; i++ {
		Expect(r.now-from).To(BeNumerically("<", 10*time.Minute), "the step never ends")
		act(i)
		if p := r.look(); p.Done || p.AtRest && r.now-from >= linger {
			r.add(trace.Event{End: &trace.End{Settled: !p.Done}})
			return
		}
	}
}

func (r *run) rest() { r.during(0, func(int) {}) }

// loop has the operator reconcile on every tick, n times or, if n is negative, for ever.
func (r *run) loop(n int, act func(i int)) {
	r.during(0, func(i int) {
		if n < 0 || i < n {
			act(i)
			r.reconcile()
		}
	})
}

func (r *run) flip(i int)  { r.set(config, "data.owner", []string{"a", "b"}[i%2]) }
func (r *run) churn(i int) { r.set(config, "data.id", "id"+strconv.Itoa(i)) }

func (r *run) plant(fields ...trace.Field) {
	r.add(trace.Event{Write: &trace.Write{Verb: trace.VerbCreate, Object: widget, Plant: true}})
	r.change(trace.Change{Object: widget, Writer: trace.Manager}, "spec.size", "3")
	r.read(trace.Read{Object: widget, Fields: fields})
}

func (r *run) read(read trace.Read) { r.add(trace.Event{Read: &read}) }

// notReady has the samples show component a as not ready.
func (r *run) notReady() {
	r.sample.Waiting = []trace.Waiting{{Component: "a", Why: "is not ready"}}
}

// result ends the open scenario, if any, and returns the last verdict.
func (r *run) result() (last verdict.Scenario) {
	if r.Current() != nil {
		r.add(trace.Event{Result: &trace.Result{}})
	}
	if all := r.Scenarios(); len(all) > 0 {
		last = all[len(all)-1]
	}
	return last
}

func (r *run) stored(yield func(*trace.Event, error) bool) {
	for _, e := range r.events {
		if e.Header != nil {
			e.Header = new(*e.Header)
		}
		if !yield(&e, nil) {
			return
		}
	}
}

// again judges the last scenario offline.
func (r *run) again(adjust func(*trace.Header)) verdict.Scenario {
	r.result()
	recording, err := verdict.Check(r.stored, &verdict.EndStates{}, adjust)
	Expect(err).NotTo(HaveOccurred())
	return recording.Scenarios[len(recording.Scenarios)-1]
}

// end matches a scenario by its status and the classes of its findings, masked ones included.
func end(status verdict.Status, classes ...trace.Class) types.GomegaMatcher {
	want := []string{string(status)}
	for _, class := range classes {
		want = append(want, string(class))
	}
	return WithTransform(func(s verdict.Scenario) []string {
		got := []string{string(s.Status)}
		for _, f := range s.Findings {
			got = append(got, string(f.Class))
		}
		return got
	}, Equal(want))
}
