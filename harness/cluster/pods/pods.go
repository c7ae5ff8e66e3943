// Package pods says which Pods a simulated node keeps in which state.
package pods

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// State is what becomes of a Pod.
type State string

// The states.
const (
	// Ready Pods run and pass their probes.
	Ready State = "ready"
	// Unready Pods run and fail their readiness probes.
	Unready State = "unready"
	// Failing Pods exit with an error. They crash in a loop unless their restartPolicy is Never.
	Failing State = "failing"
	// Succeeded Pods exit without an error, unless their restartPolicy is Always.
	Succeeded State = "succeeded"
)

// Rule gives a state to the Pods that have an image, or labels, or both.
type Rule struct {
	// Image matches with any tag or digest, unless it has one.
	Image string
	// Label is a label selector.
	Label string
	State State
}

// Validate checks that the rule can select something.
func (r Rule) Validate() error {
	if strings.TrimSpace(r.Image+r.Label) == "" {
		return errors.New("name an image or a label")
	}
	if _, err := labels.Parse(r.Label); err != nil {
		return fmt.Errorf("%.80q is not a label selector such as app=web: %w", r.Label, err)
	}
	if !slices.Contains([]State{Ready, Unready, Failing, Succeeded}, r.State) {
		return fmt.Errorf("%.80q is not a state; choose from ready, unready, failing and succeeded", r.State)
	}
	return nil
}

func (r Rule) selects(podLabels map[string]string, images []string) bool {
	selector, err := labels.Parse(r.Label)
	if err != nil || !selector.Matches(labels.Set(podLabels)) {
		return false
	}
	return r.Image == "" || slices.ContainsFunc(images, func(image string) bool {
		version, begins := strings.CutPrefix(image, r.Image)
		isVersion := strings.IndexAny(version, ":@") == 0 && !strings.Contains(version, "/")
		return begins && (version == "" || isVersion)
	})
}

// Rules are in order. The last that selects a Pod decides.
type Rules []Rule

// State returns that of a Pod, or "" if no rule selects it.
func (rules Rules) State(podLabels map[string]string, images []string) State {
	for _, r := range slices.Backward(rules) {
		if r.selects(podLabels, images) {
			return r.State
		}
	}
	return ""
}

// Down reports whether a Pod in this state never becomes ready, although it should.
func (s State) Down() bool { return s == Unready || s == Failing }
