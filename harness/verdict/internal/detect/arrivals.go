package detect

import (
	"time"

	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// sampleSize is how many of the latest objects with one stem are kept to describe their family.
const sampleSize = 64

// arrivals counts the new objects that have one stem, or those of a whole family.
type arrivals struct {
	count       int
	first, last time.Duration
	// reconcilesBefore is the number that had finished at the first arrival.
	reconcilesBefore int
	// worklessBefore and worklessAfter count the samples that had shown no controller at work, at the
	// first arrival and at the last.
	worklessBefore, worklessAfter int
	sample                        []world.Member
}

func newArrivals(v *View) *arrivals {
	return &arrivals{first: v.Now, reconcilesBefore: v.Operator.reconciles(), worklessBefore: v.Operator.workless}
}

func (a *arrivals) add(v *View, m world.Member) {
	a.count, a.last, a.worklessAfter = a.count+1, v.Now, v.Operator.workless
	a.sample = append(a.sample[max(0, len(a.sample)+1-sampleSize):], m)
}

func (a *arrivals) latest() world.Member { return a.sample[len(a.sample)-1] }

// merge adds the arrivals of another stem. The zero value takes them as they are.
func (a *arrivals) merge(other *arrivals) {
	if a.count == 0 || other.first < a.first {
		a.first, a.reconcilesBefore, a.worklessBefore = other.first, other.reconcilesBefore, other.worklessBefore
	}
	if a.count == 0 || other.last > a.last {
		a.last, a.worklessAfter = other.last, other.worklessAfter
	}
	a.count, a.sample = a.count+other.count, append(a.sample, other.sample...)
}

func (a *arrivals) period() time.Duration { return (a.last - a.first) / time.Duration(a.count) }

// goOn reports whether there are more than so many and, at their pace, the next may be about to come.
func (a *arrivals) goOn(v *View, over int) bool {
	return a.count > over && v.Now-a.last <= v.patience(a.period())
}

// acrossReconciles reports whether they came with many reconciles, as far as the metrics tell. One
// long reconcile over many objects is no growth, however slow.
func (a *arrivals) acrossReconciles(v *View) bool {
	return !v.Operator.metered() || v.Operator.reconciles()-a.reconcilesBefore > v.Step.ChangeBound
}

// outsideReconciles reports whether they kept coming while no controller was at work, as from a goroutine of their own.
func (a *arrivals) outsideReconciles(v *View) bool {
	return a.worklessAfter-a.worklessBefore > v.Step.ChangeBound
}
