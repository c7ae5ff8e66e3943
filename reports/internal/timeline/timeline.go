// Package timeline reduces one scenario of a trace to what report.html draws: a lane of marks
// for each object, with the version of its content at each mark.
//
// A timeline's size is bounded whatever the trace holds, and its notes say what was left out.
package timeline

// Timeline is one scenario on one axis. Times are microseconds since its start.
type Timeline struct {
	Length int64 `json:"length"`
	// Tracks stay in view above the lanes: steps, refused requests and log lines.
	Tracks []*Lane `json:"tracks"`
	// Lanes holds the objects of findings, then those that the operator changed, then the rest; each
	// group is in order of first activity.
	Lanes []*Lane `json:"lanes"`
	// Details are shared between marks, so that a loop costs two of them.
	Details []Detail `json:"details"`
	Notes   []string `json:"notes,omitempty"`
}

// Lane is a row of marks, held as columns of equal length.
type Lane struct {
	Kind string `json:"kind,omitzero"`
	Name string `json:"name"`
	// Finding is the class of the finding on this object, if there is one.
	Finding string `json:"finding,omitzero"`
	// Initial is the version before the first mark.
	Initial int     `json:"initial"`
	At      []int64 `json:"at"`
	// Version is that of the content from the mark on. Equal content has equal numbers, counted from
	// 1 within the lane, and [Absent] means no object. In the track of steps it is absent between steps.
	Version []int `json:"version"`
	// Detail indexes [Timeline.Details].
	Detail []int `json:"detail"`
}

// Absent is the version of an object that does not exist, or of which nothing is known.
const Absent = 0

// Kind says how a mark is drawn.
type Kind string

// The kinds of mark.
const (
	Change Kind = "change"
	// Alarm is a refused request, an error in the log, a crash or a step that did not settle.
	Alarm Kind = "alarm"
	// Minor is a write that changed nothing, a conflict or an ordinary log line.
	Minor Kind = "minor"
	Step  Kind = "step"
	Probe Kind = "probe"
)

// Detail is what a click on a mark shows.
type Detail struct {
	Kind  Kind   `json:"kind"`
	Title string `json:"title"`
	Text  string `json:"text,omitzero"`
	// Diff holds path, old value and new value. An absent value is empty.
	Diff [][3]string `json:"diff,omitempty"`
}
