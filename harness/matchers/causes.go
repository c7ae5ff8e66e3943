package matchers

import (
	"maps"
	"slices"
	"sync"

	"github.com/settle-harness/settle/harness/trace"
)

// causes collects the sorts of change that were made between two waits. A timer may depend on each.
type causes struct {
	mu    sync.Mutex
	sorts map[string]bool
}

func (c *causes) add(change *trace.Change) {
	if change.Op == trace.Listed || change.Object.Routine() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sorts == nil {
		c.sorts = map[string]bool{}
	}
	sort := string(change.Op) + " " + change.Object.Kind
	if change.Op != trace.Updated {
		c.sorts[sort] = true
		return
	}
	for _, field := range change.Fields {
		c.sorts[sort+" "+string(field.Path)] = true
	}
}

// take returns those since it was last called. The wait itself is one, so that there always is one.
func (c *causes) take() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	sorts := slices.AppendSeq([]string{"a wait"}, maps.Keys(c.sorts))
	clear(c.sorts)
	return sorts
}
