package profile

import "github.com/settle-harness/settle/harness/cluster/pods"

type podRuleSpec struct {
	Image string `json:"image" doc:"An image of the Pod. Without a tag or digest it matches any."`
	Label string `json:"label" doc:"A label selector, such as app=web."`
	State string `json:"state" jsonschema:"required,enum=ready,enum=unready,enum=failing,enum=succeeded" doc:"What becomes of those Pods."`
}

func (r resolver) podRules(specs []podRuleSpec) (rules pods.Rules) {
	for i, spec := range specs {
		rule := pods.Rule{Image: spec.Image, Label: spec.Label, State: pods.State(spec.State)}
		if err := rule.Validate(); err != nil {
			r.failf(field("setup.pods").item(i), "%v", err)
		}
		rules = append(rules, rule)
	}
	return rules
}
