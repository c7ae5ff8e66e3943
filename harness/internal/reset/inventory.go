// Package reset returns a cluster to the state in which the run found it. On a cluster that is not
// settle's own, it removes only what the run made.
package reset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/internal/watch"
)

// Inventory knows which of a cluster's objects are the run's.
type Inventory struct {
	// Objects returns everything in the cluster.
	Objects func() []watch.Object
	// Created reports whether a request of settle or of the operator created the object with that UID.
	Created func(uid string) bool
	// Own means that settle made the cluster.
	Own bool

	// pristine maps the UID of each object that outlasts a reset to its number of edits.
	pristine map[string]int
	// lasting counts those of them that nothing should ever delete.
	lasting int
}

// MarkPristine notes that every object there is now outlasts a reset.
func (i *Inventory) MarkPristine() {
	i.pristine, i.lasting = map[string]int{}, 0
	for _, o := range i.Objects() {
		i.pristine[o.UID] = o.Edits
		if lasts(o) {
			i.lasting++
		}
	}
}

// Ours reports whether settle may change an object: the cluster is its own, or the run created the
// object or what it was made for.
func (i *Inventory) Ours(uid string) bool {
	if i.Own || i.Created(uid) {
		return true
	}
	made := map[string]bool{}
	i.withDependents(i.created, made)
	return made[uid]
}

func (i *Inventory) created(o watch.Object) bool { return i.Created(o.UID) }

// leftOver reports whether a scenario or the operator made the object.
func (i *Inventory) leftOver(o watch.Object) bool {
	if _, ok := i.pristine[o.UID]; ok {
		return false
	}
	// These would only be made again. They go with their namespace.
	if i.Own && o.ByControlPlane && o.Ref.InEveryNamespace() {
		return false
	}
	return i.Created(o.UID) || i.Own && !o.ByControlPlane && !o.Ref.IsEvent()
}

// verify checks that what outlasts a reset is as it was. On somebody else's cluster it need not be.
// Edits are expected where settle scales the operator's own Deployment.
func (i *Inventory) verify(editsExpected bool) error {
	if !i.Own {
		return nil
	}
	lasting := 0
	for _, o := range i.Objects() {
		edits, pristine := i.pristine[o.UID]
		if !pristine {
			continue
		}
		changed, routine := edits != o.Edits || o.Terminating, o.LeaderLock || o.Ref.IsEvent()
		if changed && !routine && !editsExpected {
			return fmt.Errorf("%s has been changed", o.Ref)
		}
		if lasts(o) {
			lasting++
		}
	}
	if lasting < i.lasting {
		return errors.New("an object that the cluster began with has been deleted")
	}
	return nil
}

// lasts reports whether the object is one that only the operator or a scenario would delete.
func lasts(o watch.Object) bool {
	return !o.Ref.IsCRD() && !o.Ref.IsEvent() && !o.LeaderLock && len(o.Owners) == 0
}

// withDependents returns the chosen objects with whatever they alone own or contain. It adds their
// UIDs to doomed, which may hold those of objects that are gone already. On somebody else's cluster
// only the owners that an object began with count, since it may have been adopted.
func (i *Inventory) withDependents(chosen func(watch.Object) bool, doomed map[string]bool) []watch.Object {
	objects, namespaces := i.Objects(), map[string]bool{}
	for grown := true; grown; {
		grown = false
		for _, o := range objects {
			owners := o.FirstOwners
			if i.Own {
				owners = o.Owners
			}
			owned := len(owners) > 0 && !slices.ContainsFunc(owners, func(uid string) bool { return !doomed[uid] })
			if !doomed[o.UID] && (owned || namespaces[o.Ref.Namespace] || chosen(o)) {
				doomed[o.UID], grown = true, true
			}
			if doomed[o.UID] && o.Ref.Is("", "Namespace") && !namespaces[o.Ref.Name] {
				namespaces[o.Ref.Name], grown = true, true
			}
		}
	}
	return slices.DeleteFunc(objects, func(o watch.Object) bool { return !doomed[o.UID] })
}
