// Package poll waits for conditions that usually come true within milliseconds.
package poll

import (
	"context"
	"fmt"
	"time"
)

// Until waits for as long as waiting names something to wait for, and asks less often the longer
// that takes. If the context ends first, the error names what was left.
func Until(ctx context.Context, waiting func() string) error {
	for began := time.Now(); ; {
		why := waiting()
		if why == "" {
			return nil
		}
		if err := Sleep(ctx, min(time.Millisecond+time.Since(began)/20, 100*time.Millisecond)); err != nil {
			return fmt.Errorf("%s: %w", why, err)
		}
	}
}

// Sleep waits for so long, or returns the cause of the context's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Patience bounds settle's own requests, and its waits for a cluster to do something simple.
const Patience = 2 * time.Minute

// Patiently is like [Until], and gives up after [Patience].
func Patiently(ctx context.Context, waiting func() string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, fmt.Errorf("gave up after %s", Patience))
	defer cancel()
	return Until(ctx, waiting)
}
