package explore

import (
	"context"
	"sync"

	"github.com/settle-harness/settle/harness/verdict"
)

// pool holds the clusters of a run, and knows whether it is to go on. It is safe for concurrent use.
type pool struct {
	start func(context.Context) (Executor, error)
	// executors holds nil for a cluster that has not been needed yet.
	executors []Executor

	mu      sync.Mutex
	stopped bool
	// err is the first failure, other than an interruption.
	err error
}

// stop lets no further case begin. The error, if any, is why.
func (p *pool) stop(ctx context.Context, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	if p.err == nil && ctx.Err() == nil {
		p.err = err
	}
}

func (p *pool) going(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.stopped && ctx.Err() == nil
}

// first returns the cluster for work that cannot be shared out, or nil if none has started.
func (p *pool) first() Executor { return p.executors[0] }

// each calls work for the numbers from 0 up to count, side by side, for as long as the run is going.
func (p *pool) each(ctx context.Context, count int, work func(e Executor, i int)) {
	queue := make(chan int, count)
	for i := range count {
		queue <- i
	}
	close(queue)
	var wg sync.WaitGroup
	for slot := range min(len(p.executors), count) {
		wg.Go(func() {
			if p.executors[slot] == nil {
				e, err := p.start(ctx)
				if err != nil {
					p.stop(ctx, err)
					return
				}
				p.executors[slot] = e
			}
			for i := range queue {
				if p.going(ctx) {
					work(p.executors[slot], i)
				}
			}
		})
	}
	wg.Wait()
}

// execute runs a case, and stops the run if it cannot go on.
func (p *pool) execute(ctx context.Context, e Executor, c Case, proceed func() bool) (verdict.Scenario, error) {
	result, err := e.Execute(ctx, c, proceed)
	if err != nil {
		p.stop(ctx, err)
	}
	return result, err
}
