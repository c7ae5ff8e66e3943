package verdict

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

// Judged completes a detector's finding, and masks it by the header's rules.
func Judged(found detect.Finding, header *trace.Header) Finding {
	f := complete(found)
	f.Known = newMasks(header).known(f, nil)
	return f
}

// Plug does for one judge what a line in [detect.All] does for all.
func (j *Judge) Plug(d detect.Detector) { j.detectors = append(j.detectors, d) }
