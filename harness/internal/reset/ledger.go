package reset

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/coordination/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/trace"
)

const (
	ledgerLabel       = "settle-harness.io/ledger"
	createdAnnotation = "settle-harness.io/created"
	adoptedAnnotation = "settle-harness.io/adopted"
	// renewEvery is the pace of a live run's ledger. One that is not renewed for abandonedAfter has lost its run.
	renewEvery     = 500 * time.Millisecond
	abandonedAfter = 10 * time.Second
	// maxCreated keeps the UIDs within the size of an object's annotations. The earliest are kept, which own the rest.
	maxCreated = 6000
)

// Ledger lists what a run has made on somebody else's cluster, so that the next run can remove it if
// this one is killed. It is a Lease in kube-system, where only administrators could forge one.
type Ledger struct {
	leases  typedv1.LeaseInterface
	name    string
	changed chan struct{}
	stop    func()

	mu               sync.Mutex
	created, adopted []string
}

// NewLedger returns a ledger that is not stored yet. The client's requests must not count as the run's.
func NewLedger(client typedv1.LeasesGetter, name string) *Ledger {
	return &Ledger{leases: client.Leases(metav1.NamespaceSystem), name: name, changed: make(chan struct{}, 1), stop: func() {}}
}

// Created adds an object that the run has made.
func (l *Ledger) Created(uid string) { l.edit(func() { l.created = append(l.created, uid) }) }

// Adopted adds an object of somebody else's that the operator has adopted.
func (l *Ledger) Adopted(uid string) {
	l.edit(func() {
		if !slices.Contains(l.adopted, uid) {
			l.adopted = append(l.adopted, uid)
		}
	})
}

// Deleted takes out an object that is gone.
func (l *Ledger) Deleted(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.created, uid); i >= 0 {
		l.created = slices.Delete(l.created, i, i+1)
	}
}

func (l *Ledger) edit(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Open stores the ledger, and keeps it up to date until [Ledger.Stop].
func (l *Ledger) Open(ctx context.Context) error {
	if err := l.store(ctx); err != nil {
		return fmt.Errorf("note the run in the Lease %s/%s: %w", metav1.NamespaceSystem, l.name, err)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-l.changed:
			case <-time.After(renewEvery):
			}
			// One that is cancelled could still land, after the removal. One that fails is followed by the next.
			bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonedAfter/2)
			_ = l.store(bounded)
			cancel()
		}
	})
	l.stop = func() {
		cancel()
		wg.Wait()
	}
	return nil
}

func (l *Ledger) store(ctx context.Context) error {
	l.mu.Lock()
	uids := map[string]string{
		createdAnnotation: strings.Join(l.created[:min(len(l.created), maxCreated)], " "), adoptedAnnotation: strings.Join(l.adopted, " "),
	}
	l.mu.Unlock()
	lease := applyv1.Lease(l.name, metav1.NamespaceSystem).WithLabels(map[string]string{ledgerLabel: "true"}).WithAnnotations(uids).
		WithSpec(applyv1.LeaseSpec().WithRenewTime(metav1.NowMicro()))
	_, err := l.leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: trace.HousekeepingManager, Force: true})
	return err
}

// Stop stops renewing the ledger, which leaves what it lists to the next run.
func (l *Ledger) Stop() { l.stop() }

// Remove stops the ledger and deletes it.
func (l *Ledger) Remove(ctx context.Context) error {
	l.stop()
	return runtimeclient.IgnoreNotFound(l.leases.Delete(ctx, l.name, metav1.DeleteOptions{}))
}

// abandoned returns the ledgers of other runs that nobody renews. It watches them for a while,
// because the clocks of two machines need not agree.
func (l *Ledger) abandoned(ctx context.Context) (stale []coordinationv1.Lease, err error) {
	list, err := l.leases.List(ctx, metav1.ListOptions{LabelSelector: ledgerLabel})
	if err != nil {
		return nil, err
	}
	stale = list.Items
	for began := time.Now(); len(stale) > 0 && time.Since(began) < abandonedAfter; {
		if err := poll.Sleep(ctx, renewEvery/2); err != nil {
			return nil, err
		}
		now, err := l.leases.List(ctx, metav1.ListOptions{LabelSelector: ledgerLabel})
		if err != nil {
			return nil, err
		}
		stale = slices.DeleteFunc(stale, func(old coordinationv1.Lease) bool {
			return !slices.ContainsFunc(now.Items, func(lease coordinationv1.Lease) bool { return lease.ResourceVersion == old.ResourceVersion })
		})
	}
	return stale, nil
}
