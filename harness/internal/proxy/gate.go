package proxy

import (
	"net/http"
	"sync"
)

// Gate can keep the operator's writes waiting. Leader election and Events pass it. The zero value is open.
type Gate struct{ mu sync.RWMutex }

// Link is the gate's stage of a chain.
func (g *Gate) Link(next Handler) Handler {
	return func(r *Request) (*http.Response, error) {
		if r.Writes() && !r.Object.Routine() {
			g.mu.RLock()
			defer g.mu.RUnlock()
		}
		return next(r)
	}
}

// Close returns once no write is in flight, and keeps the gate closed until the returned function is called.
func (g *Gate) Close() (open func()) {
	g.mu.Lock()
	return g.mu.Unlock
}
