package session

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/cluster/pods"
)

// KeepPods adds a rule for the simulated node, until the scenario ends.
func (s *Session) KeepPods(rule pods.Rule) error {
	if s.controllers.Node() == nil {
		return errors.New("only the simulated node of envtest can keep Pods in a state")
	}
	s.setPodRules(append(slices.Clone(*s.podRules.Load()), rule))
	return nil
}

func (s *Session) setPodRules(rules pods.Rules) {
	if node := s.controllers.Node(); node != nil {
		s.podRules.Store(&rules)
		node.KeepPods(rules)
	}
}

// KeepsPodsDown reports whether there is a Pod that a rule keeps from being ready.
func (s *Session) KeepsPodsDown() bool {
	node := s.controllers.Node()
	return node != nil && node.KeepsPodsDown()
}

// keptDown reports whether a rule keeps the Pods of a workload from being ready, so that it cannot roll out.
func (s *Session) keptDown(workload gjson.Result) bool {
	rules := s.podRules.Load()
	if rules == nil || len(*rules) == 0 {
		return false
	}
	template, labels := workload.Get("spec.template"), map[string]string{}
	for key, value := range template.Get("metadata.labels").Map() {
		labels[key] = value.Str
	}
	var images []string
	for _, image := range template.Get("[spec.initContainers.#.image,spec.containers.#.image]|@flatten").Array() {
		images = append(images, image.Str)
	}
	return rules.State(labels, images).Down()
}
