package components

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// The name of a second instance beside the first, and the namespace of one elsewhere.
const (
	SecondName      = "second"
	SecondNamespace = "settle-second"
)

// Second is the objects of another instance.
type Second struct {
	// Subject is the copy of the component's resource.
	Subject profile.Object
	// objects are in the order in which they are made, and shared holds those that the first instance has too.
	objects []profile.Object
	shared  map[trace.Ref]bool
}

// NewSecond copies a component's resource. One in another namespace gets a copy of all that the profile has in the
// first one's, for the component and for what it requires.
func NewSecond(p *profile.Profile, second trace.Second, required []string, c *client.Client) Second {
	component := named(p, second.Component)[0]
	subject := Subject(p, component)
	s := Second{shared: map[trace.Ref]bool{}}
	var around []profile.Object
	if second.Elsewhere {
		around = slices.DeleteFunc(slices.Clone(p.Setup.Objects), func(o profile.Object) bool { return len(Switches(p, o)) > 0 })
		for _, other := range named(p, required...) {
			around = append(around, other.Manifest...)
		}
	}
	home, _ := c.HandleOf(subject) // The step fails on a kind that the cluster lacks.
	for i, original := range slices.Concat(around, component.Manifest) {
		object := original.DeepCopy()
		handle, _ := c.HandleOf(original)
		switch {
		case !second.Elsewhere && original == subject:
			object.SetName(SecondName)
		case second.Elsewhere && handle.Namespace == home.Namespace:
			object.SetNamespace(SecondNamespace)
		case second.Elsewhere && handle.Is("", "Namespace") && handle.Name == home.Namespace:
			object.SetName(SecondNamespace)
		case i < len(around):
			continue
		default:
			s.shared[keyOf(object)] = true
		}
		if original == subject {
			s.Subject = object
		}
		s.objects = append(s.objects, object)
	}
	return s
}

// Adding returns the writes that make the instance. What it shares with a first that is installed is there already.
func (s Second) Adding(besideFirst bool) (writes []Write) {
	for _, object := range s.objects {
		if !besideFirst || !s.shared[keyOf(object)] {
			writes = append(writes, Write{Target: client.TargetOf(object), Object: object})
		}
	}
	return writes
}

// Removing returns the writes that delete it, last first.
func (s Second) Removing(besideFirst bool) (writes []Write) {
	for _, w := range slices.Backward(s.Adding(besideFirst)) {
		if ref := key(w.Target); !ref.IsCRD() && !ref.Is("", "Namespace") {
			writes = append(writes, Write{Target: w.Target, Propagation: metav1.DeletePropagationBackground})
		}
	}
	return writes
}

// Spare drops the deletions of what the instance shares with the first.
func (s Second) Spare(writes []Write) []Write {
	return slices.DeleteFunc(writes, func(w Write) bool { return w.Propagation != "" && s.shared[key(w.Target)] })
}
