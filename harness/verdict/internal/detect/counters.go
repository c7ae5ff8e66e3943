package detect

import "github.com/settle-harness/settle/harness/trace"

// counters follows one figure of each controller's metrics. The zero value is ready.
type counters struct {
	// highest holds the highest value so far. A scrape is no snapshot, so a difference of two counters may dip.
	highest map[string]int
	// fromZero means that the start of the process was seen. Otherwise it may have run before, and
	// a controller's first sample is only the base.
	fromZero bool
}

// follow takes each event, and calls rose for the controllers whose figure has risen with it.
func (c *counters) follow(e *Event, figure func(trace.Controller) int, rose func(controller string)) {
	switch {
	case e.Scenario != nil:
		*c = counters{highest: map[string]int{}}
	case e.Process != nil && e.Process.Exit == "":
		*c = counters{highest: map[string]int{}, fromZero: true}
	case e.Sample != nil:
		for _, m := range e.Sample.Controllers {
			before, seen := c.highest[m.Name]
			c.highest[m.Name] = max(before, figure(m))
			if figure(m) > before && (seen || c.fromZero) {
				rose(m.Name)
			}
		}
	}
}
