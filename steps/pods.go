package steps

import (
	"context"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/cluster/pods"
)

func (b *binding) keepPods(ctx context.Context, by, value, state string) error {
	rule := pods.Rule{Label: unquote(value), State: pods.State(state)}
	if by == "image" {
		rule.Image, rule.Label = rule.Label, ""
	}
	return b.edit(ctx, harness.KeepPods{Text: b.lines[b.at].Text, Rule: rule}, rule.Validate())
}

func (b *binding) deletePod(ctx context.Context, label string) error {
	selecting := pods.Rule{Label: unquote(label), State: pods.Ready}
	return b.edit(ctx, harness.DeletePod{Label: selecting.Label}, selecting.Validate())
}
