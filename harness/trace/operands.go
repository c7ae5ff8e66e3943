package trace

// Operands is set in the header of a cluster where the operator cannot reach the workloads that it makes.
type Operands struct {
	// Absent holds the patterns on [Ref.String] that the profile declares.
	Absent []string `json:"absent,omitempty"`
}

// The proxy refuses a request that needs a running container with NothingRuns and the object. For an exec it
// adds NoExec. The verdict finds these words in the operator's errors.
const (
	NothingRuns = "settle runs nothing in "
	NoExec      = ", and has no answer to this exec"
)
