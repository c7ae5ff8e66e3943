// Package queues tells whether the controllers that run inside settle have work.
//
// Kubernetes' controllers keep their queues private, and publish their depth only through one registry
// for the whole process. So this package finds them by reflection.
package queues

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
)

const (
	// soon is the longest delay that counts as work. A longer one is a deadline, or a failure that lasts.
	soon = 200 * time.Millisecond
	// A failed key is tried again after firstRetry, and then less and less often, down to every lastRetry.
	firstRetry = 5 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// Keys is the queue of most controllers.
type Keys = workqueue.TypedRateLimitingInterface[string]

// Set is the queues of some controllers. The zero value is empty.
type Set struct {
	mu     sync.Mutex
	queues []contents
	// due counts the keys that will be added soon.
	due atomic.Int64
	// paused is locked for writing while no worker may take a key.
	paused sync.RWMutex
}

// contents is the inside of a [workqueue.Typed].
type contents struct {
	lock              sync.Locker
	dirty, processing reflect.Value
}

func (c contents) busy() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.dirty.Len()+c.processing.Len() > 0
}

// Busy reports whether a key is waiting, is being worked on, or is due soon.
func (s *Set) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	busy := func() bool { return s.due.Load() > 0 || slices.ContainsFunc(s.queues, contents.busy) }
	// The second look finds work that has passed to a queue which the first had already seen.
	return busy() || busy() //nolint:staticcheck // The two calls can differ.
}

// Pause keeps the workers from beginning anything until the returned function is called.
func (s *Set) Pause() (resume func()) {
	s.paused.Lock()
	return s.paused.Unlock
}

// Adopt adds every queue in the fields of a controller, which must not be running yet. It returns
// the queues of keys by the names of their fields.
func (s *Set) Adopt(controller any) (map[string]*Queue, error) {
	adopted, found := map[string]*Queue{}, false
	for field, value := range reflect.ValueOf(controller).Elem().Fields() {
		_, isQueue := field.Type.MethodByName("ShutDownWithDrain")
		if !isQueue {
			continue
		}
		if err := s.add(value); err != nil {
			return nil, fmt.Errorf("%T.%s: %w", controller, field.Name, err)
		}
		found = true
		if field.Type == reflect.TypeFor[Keys]() {
			keys := (*Keys)(value.Addr().UnsafePointer())
			adopted[field.Name] = s.wrap(*keys)
			*keys = adopted[field.Name]
		}
	}
	if !found {
		return nil, fmt.Errorf("%T has no queue", controller)
	}
	return adopted, nil
}

// add follows the queues that a queue embeds, down to the one that holds the items.
func (s *Set) add(queue reflect.Value) error {
	for queue.Kind() == reflect.Interface || queue.Kind() == reflect.Pointer {
		queue = queue.Elem()
	}
	if queue.Kind() != reflect.Struct {
		return fmt.Errorf("a %s is no queue of client-go's", queue.Kind())
	}
	cond, dirty, processing := queue.FieldByName("cond"), queue.FieldByName("dirty"), queue.FieldByName("processing")
	holdsItems := cond.IsValid() && cond.Type() == reflect.TypeFor[*sync.Cond]() && dirty.Kind() == reflect.Map && processing.Kind() == reflect.Map
	if !holdsItems {
		return s.add(queue.Field(0))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues = append(s.queues, contents{lock: (*sync.Cond)(cond.UnsafePointer()).L, dirty: dirty, processing: processing})
	return nil
}

// Serve returns a new queue, whose workers call reconcile until it succeeds. They are part of wg until ctx ends.
func (s *Set) Serve(ctx context.Context, wg *sync.WaitGroup, workers int, reconcile func(context.Context, string) error) (*Queue, error) {
	keys := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	context.AfterFunc(ctx, keys.ShutDown)
	if err := s.add(reflect.ValueOf(keys)); err != nil {
		return nil, err
	}
	q := s.wrap(keys)
	for range workers {
		wg.Go(func() {
			for key, done := q.Get(); !done; key, done = q.Get() {
				if reconcile(ctx, key) == nil {
					q.Forget(key)
				} else {
					q.AddRateLimited(key)
				}
				q.Done(key)
			}
		})
	}
	return q, nil
}

func (s *Set) wrap(keys Keys) *Queue {
	return &Queue{Keys: keys, set: s, backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry)}
}

// Queue is a queue whose short delays count as work, and which has no limit on its overall rate.
type Queue struct {
	Keys

	// Unbatched drops the delays of a controller that only uses them to gather changes.
	Unbatched bool

	set     *Set
	backoff workqueue.TypedRateLimiter[string]
}

// Get implements [Keys].
func (q *Queue) Get() (key string, shutdown bool) {
	key, shutdown = q.Keys.Get()
	q.set.paused.RLock()
	defer q.set.paused.RUnlock()
	return key, shutdown
}

// AddAfter implements [Keys].
func (q *Queue) AddAfter(key string, delay time.Duration) {
	if q.Unbatched {
		delay = 0
	}
	q.schedule(key, delay)
}

// AddRateLimited implements [Keys].
func (q *Queue) AddRateLimited(key string) { q.schedule(key, q.backoff.When(key)) }

// Forget implements [Keys].
func (q *Queue) Forget(key string) { q.backoff.Forget(key) }

// NumRequeues implements [Keys].
func (q *Queue) NumRequeues(key string) int { return q.backoff.NumRequeues(key) }

func (q *Queue) schedule(key string, delay time.Duration) {
	if delay <= 0 || delay > soon {
		q.Keys.AddAfter(key, delay)
		return
	}
	q.set.due.Add(1)
	time.AfterFunc(delay, func() {
		q.Add(key)
		q.set.due.Add(-1)
	})
}
