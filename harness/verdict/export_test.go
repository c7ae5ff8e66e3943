package verdict

import "github.com/settle-harness/settle/harness/verdict/internal/detect"

// Plug does for one judge what a line in [detect.All] does for all.
func (j *Judge) Plug(d detect.Detector) { j.detectors = append(j.detectors, d) }
