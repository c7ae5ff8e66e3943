package detect

// markIncidental tells the fields of a loop from those that only changed beside it: once, or less
// than half as often as the busiest.
func (h *history) markIncidental(fields []FieldValues) []FieldValues {
	most := 0
	for _, p := range h.paths {
		most = max(most, p.changes)
	}
	for i, field := range fields {
		changes := h.paths[field.Path].changes
		fields[i].Incidental = changes <= 1 || 2*changes < most
	}
	return fields
}
