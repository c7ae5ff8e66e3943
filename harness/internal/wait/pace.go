package wait

import (
	"slices"
	"sync"
	"time"
)

// shortestShare is the part of the quiet window that is always waited, as one in so many.
const shortestShare = 10

// Pace learns, over a run, how long an operator without metrics pauses between its requests. The zero value
// knows nothing, and it is safe for concurrent use.
type Pace struct {
	mu sync.Mutex
	// known holds the causes that have been given a whole quiet window.
	known   map[string]bool
	longest time.Duration
}

// Window returns how long the cluster must stay quiet on an occasion, or 0 for the whole quiet window. A new state
// and a new cause get the whole, since either may set a timer that no other does.
func (p *Pace) Window(o Occasion) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if o.FirstVisit || slices.ContainsFunc(o.Causes, func(cause string) bool { return !p.known[cause] }) {
		return 0
	}
	window := max(2*p.longest+margin, o.Bounds.QuietFor/shortestShare, min(time.Second, o.Bounds.QuietFor))
	if window >= o.Bounds.QuietFor {
		return 0
	}
	return window
}

// Learn takes the longest pause of a step that has come to rest without evidence from metrics.
func (p *Pace) Learn(o Occasion, pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil {
		p.known = map[string]bool{}
	}
	p.longest = max(p.longest, pause)
	for _, cause := range o.Causes {
		p.known[cause] = true
	}
}
