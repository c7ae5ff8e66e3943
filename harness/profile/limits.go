package profile

import "github.com/settle-harness/settle/scenarios"

// The limits of a profile. Beyond one, Load refuses the file.
const (
	// MaxSize is the size of the file in bytes, and also bounds its text once
	// aliases and variables are expanded.
	MaxSize = 1 << 20
	// MaxDepth is the nesting of mappings and lists.
	MaxDepth = 64
	// MaxValues is the number of keys and values, with aliases expanded.
	MaxValues = 100_000
	// MaxComponents is the number of components.
	MaxComponents = scenarios.MaxComponents
	// MaxConditionLength is the length of a CEL condition in characters.
	MaxConditionLength = 4096
)

// MaxConditionCost is the CEL cost at which [Condition.Holds] gives up.
const MaxConditionCost = 1_000_000

const (
	maxDefaultDepth = 8
	maxErrors       = 10
)
