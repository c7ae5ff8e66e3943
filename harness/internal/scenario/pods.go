package scenario

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/cluster/pods"
	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/trace"
)

// KeepPods keeps the Pods that a rule selects in its state, for the rest of the scenario.
type KeepPods struct {
	// Text names the step.
	Text string
	Rule pods.Rule
}

func (k KeepPods) text() string { return k.Text }

func (k KeepPods) send(_ context.Context, w *writer) ([]client.Written, error) { //nolint:unparam // Other edits write.
	if err := k.Rule.Validate(); err != nil {
		return nil, &InputError{err}
	}
	if err := w.slot.KeepPods(k.Rule); err != nil {
		return nil, &InputError{err}
	}
	return nil, nil
}

// DeletePod deletes the first Pod, by namespace and name, that a label selector matches.
type DeletePod struct{ Label string }

func (d DeletePod) text() string { return fmt.Sprintf("I delete a Pod with the label %q", d.Label) }

func (d DeletePod) send(ctx context.Context, w *writer) ([]client.Written, error) {
	list, err := w.slot.User.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: d.Label})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && w.slot.Ours(string(pod.UID)) })
	if i < 0 {
		return nil, fmt.Errorf("a Pod with the label %q %w", d.Label, errNothingToDelete)
	}
	return Delete{Kind: "Pod", Name: list.Items[i].Namespace + "/" + list.Items[i].Name}.send(ctx, w)
}

// awaitedComponents returns the components that a step must wait for. While Pods are kept down, an installed one
// need not be ready, unless the scenario says that it is.
func (s *stepper) awaitedComponents() []trace.Waiting {
	waiting := s.slot.Targets.Waiting(s.intent)
	if len(waiting) == 0 || s.demandsReady || !s.slot.KeepsPodsDown() {
		return waiting
	}
	s.slot.Recording.Unchecked("readiness while Pods are kept unready or failing, unless a step asserts it")
	return slices.DeleteFunc(waiting, func(w trace.Waiting) bool { return w.Inferred != nil || s.intent.Has(w.Component) })
}

// demandReady waits for the components that were excused because Pods are kept down.
func (s *Scenario) demandReady(ctx context.Context) error {
	if !s.steps.slot.KeepsPodsDown() {
		return nil
	}
	s.steps.demandsReady = true
	defer func() { s.steps.demandsReady = false }()
	return s.act(ctx, action{Step: trace.Step{Text: settles, Intent: s.steps.intent}}, nil)
}
