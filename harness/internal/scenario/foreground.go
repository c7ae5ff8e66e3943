package scenario

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/users"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	// answeredIdle is how long an operator that has answered must change nothing, for its other controllers to have done so too.
	answeredIdle = 200 * time.Millisecond
	// maxReminders ends the wait for dependents that the garbage collector leaves until their owner is gone.
	maxReminders = 3
)

// deleteInForeground makes the writes of a step, and keeps what they delete in the foreground terminating
// until it is certain whether the operator rebuilds its children. The operator first answers the deletion
// as it would anywhere. Then it is restarted, so that no cache of its can be older than the deletion.
func (w *writer) deleteInForeground(ctx context.Context, writes []components.Write) (err error) {
	blockers := users.Blockers{Client: w.slot.User, Watcher: w.slot.Watcher}
	defer func() { err = cmp.Or(err, environment(blockers.Release(context.WithoutCancel(ctx)))) }()
	for _, write := range writes {
		owner, unknown := w.slot.User.HandleFor(write.Target)
		if unknown != nil || write.Propagation != metav1.DeletePropagationForeground {
			continue
		}
		err = w.slot.PastDeadWebhooks(ctx, func() error { return blockers.Block(ctx, owner) })
		if err != nil {
			return environment(fmt.Errorf("keep %s terminating: %w", owner, err))
		}
	}
	if err := cmp.Or(environment(w.slot.Drain(ctx)), w.switchAll(ctx, writes)); err != nil || !blockers.Any() {
		return err
	}
	judged, err := w.sweep(ctx, &blockers, func(d verdict.Deletion) bool { return d.Suspect })
	if !judged && err == nil {
		err = w.restartOperator(ctx)
	}
	if !judged && err == nil {
		judged, err = w.sweep(ctx, &blockers, func(verdict.Deletion) bool { return false })
	}
	if judged && err == nil {
		return w.finishInBackground(ctx, writes)
	}
	return err
}

// finishInBackground stops the owners from waiting for their dependents. An operator that is known to rebuild
// them can race the garbage collector for minutes, and all that follows would be blamed on it again.
func (w *writer) finishInBackground(ctx context.Context, writes []components.Write) error {
	for _, write := range writes {
		owner, unknown := w.slot.User.HandleFor(write.Target)
		if unknown != nil || write.Propagation != metav1.DeletePropagationForeground {
			continue
		}
		err := w.slot.User.Raw(owner).Delete(ctx, owner.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("let %s go: %w", owner, err)
		}
	}
	return nil
}

// sweep waits until the blocked owners' other dependents are gone and the operator is idle, until rebuilt
// children have been judged, or until enough holds. It leaves most of the step's time for the deletion to finish.
func (w *writer) sweep(ctx context.Context, blockers *users.Blockers, enough func(verdict.Deletion) bool) (judged bool, _ error) {
	allowed := cmp.Or(w.within, w.slot.Profile.Bounds.SettleWithin) / 3
	deadline := time.Now().Add(allowed)
	// A real garbage collector does nothing until it knows the owner's kind.
	lagging := time.Now().Add(trace.DefaultThresholdsFor(w.slot.Capabilities.RunsPods).CollectorLag)
	patience := answeredIdle
	for range maxReminders {
		var firstIdle time.Time
		over := false
		reached, err := w.loop().Until(ctx, func(p verdict.Progress) (bool, time.Duration) {
			d := recording.Ask(w.slot.Recording, (*verdict.Judge).Deletion)
			noticed := blockers.Noticed()
			if !noticed && time.Now().Before(lagging) {
				deadline = time.Now().Add(allowed)
			}
			idle := d.Idle && noticed
			if idle && firstIdle.IsZero() {
				firstIdle = time.Now()
			}
			calm := min(time.Since(firstIdle), p.Quiet)
			idle = idle && (calm >= stillness || d.Answered && calm >= patience)
			judged, over = d.Judged, d.Judged || enough(d) || time.Now().After(deadline)
			return idle || over, 0
		})
		switch {
		case err != nil:
			return false, err
		case !reached:
			return false, errStepOver
		case over || blockers.Alone():
			return judged, nil
		}
		if err := w.slot.PastDeadWebhooks(ctx, func() error { return blockers.Remind(ctx) }); err != nil {
			return false, environment(err)
		}
		patience = stillness // A child has come back once, so an operator that is short of CPU gets more time.
	}
	return false, nil
}
