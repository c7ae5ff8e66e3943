package trace

import (
	"slices"
	"strings"
)

// Intent is everything that the user has asked of the cluster. The zero value is the current
// version of the operator with nothing installed. Its slices are sorted, and never changed in place.
type Intent struct {
	// Version names the operator's version, unless that is the current one.
	Version   string   `json:"operatorVersion,omitzero"`
	Installed []string `json:"installed,omitempty"`
	// LeftUnmanaged holds the installed components that the operator is to leave alone.
	LeftUnmanaged []string `json:"leftUnmanaged,omitempty"`
	// TopLevelDeleted means that the resource on which components are switched has been deleted.
	TopLevelDeleted bool `json:"topLevelDeleted,omitzero"`
	// Edits is a digest of what the user has changed in the components' objects, of the user's other writes in their
	// order, and of the uninstalls that may have undone one.
	Edits string `json:"edits,omitzero"`
	// Second is another instance, with or without the first.
	Second Second `json:"second,omitzero"`
}

// Key is equal for equal intents, and only for those. For an intent of components alone it is
// their names joined by "+".
func (i Intent) Key() string {
	key := strings.Join(i.Installed, "+")
	if i.Version != "" {
		key += " version=" + i.Version
	}
	if len(i.LeftUnmanaged) > 0 {
		key += " unmanaged=" + strings.Join(i.LeftUnmanaged, "+")
	}
	if i.TopLevelDeleted {
		key += " top-level=deleted"
	}
	if i.Edits != "" {
		key += " edits=" + i.Edits
	}
	return key + i.Second.key()
}

// HasBoth reports whether a component's first and second instance are there together.
func (i Intent) HasBoth() bool { return i.Has(i.Second.Component) }

// Apart returns the intents in which the first and the second instance are each alone.
func (i Intent) Apart() (first, second Intent) {
	first, second = i, i
	first.Second = Second{}
	second.Installed = slices.DeleteFunc(slices.Clone(i.Installed), func(name string) bool { return name == i.Second.Component })
	return first, second
}

// Components returns the intent that installs the same components and asks for nothing else.
func (i Intent) Components() Intent { return Intent{Installed: i.Installed} }

// ComponentsOnly reports whether the intent asks for nothing but its components.
func (i Intent) ComponentsOnly() bool { return i.Key() == i.Components().Key() }

// Installable reports whether a fresh install can reach the intent: it asks for nothing but components, edits and a second instance.
func (i Intent) Installable() bool {
	return i.Key() == Intent{Installed: i.Installed, Edits: i.Edits, Second: i.Second}.Key()
}

// Has reports whether a component is installed.
func (i Intent) Has(component string) bool { return slices.Contains(i.Installed, component) }

// Manages reports whether a component is installed and not left unmanaged.
func (i Intent) Manages(component string) bool {
	return i.Has(component) && !slices.Contains(i.LeftUnmanaged, component)
}
