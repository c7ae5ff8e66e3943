package harness

import "github.com/settle-harness/settle/harness/internal/scenario"

// KeepPods is an [Edit] that has the simulated node keep the Pods that its Rule selects in a state. Its Text names the step.
type KeepPods = scenario.KeepPods

// DeletePod is an [Edit] that deletes one Pod that the selector in its Label matches.
type DeletePod = scenario.DeletePod
