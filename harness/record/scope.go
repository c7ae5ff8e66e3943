package record

// Scope limits what is recorded. The zero value is everything, new CRDs included.
type Scope struct {
	// Kinds are named as kubectl names them: kind, resource or short name, with or without a group.
	Kinds []string
	// Namespaces limits namespaced kinds.
	Namespaces []string
	// LabelSelector and FieldSelector apply to every kind.
	LabelSelector, FieldSelector string
}
