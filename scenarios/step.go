package scenarios

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Action is what a step does.
type Action int

// The actions of a step.
const (
	// Switch installs and uninstalls components at once. Installing an unmanaged component manages it again.
	Switch Action = iota
	// Unmanage makes the operator leave a component alone. It still counts as installed.
	Unmanage
	// DeleteInBackground deletes the top-level resource, which empties the state. A later install creates it again.
	DeleteInBackground
	// DeleteInForeground does the same, with the resource's dependents going first.
	DeleteInForeground
	// StartAt begins a route with an older version of the operator.
	StartAt
	// Upgrade replaces the older version by the current one.
	Upgrade
)

// Step is one action of a route.
type Step struct {
	Action Action
	// Install and Uninstall are the components of a [Switch].
	Install, Uninstall []string
	// NoWait makes the next step follow a [Switch] before it has settled.
	NoWait bool
	// Component is the subject of [Unmanage].
	Component string
	// Version is the subject of [StartAt].
	Version string
}

const (
	installing        = "I install "
	uninstalling      = "I uninstall "
	whileUninstalling = " while uninstalling "
	withoutWaiting    = " without waiting"
	deleting          = "I delete the top-level resource in the "
)

// Text returns the step in Gherkin, without a keyword.
func (s Step) Text() string {
	switch s.Action {
	case Switch:
		text := installing + FormatList(s.Install)
		if len(s.Install) == 0 {
			text = uninstalling + FormatList(s.Uninstall)
		} else if len(s.Uninstall) > 0 {
			text += whileUninstalling + FormatList(s.Uninstall)
		}
		if s.NoWait {
			text += withoutWaiting
		}
		return text
	case Unmanage:
		return "I leave " + s.Component + " unmanaged"
	case DeleteInBackground:
		return deleting + "background"
	case DeleteInForeground:
		return deleting + "foreground"
	case StartAt:
		return `the operator starts at version "` + s.Version + `"`
	case Upgrade:
		return "I upgrade the operator"
	}
	return fmt.Sprintf("action %d", s.Action)
}

var (
	componentName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	versionName   = regexp.MustCompile(`^[^"\s\pZ\pC]+$`)
	listSeparator = regexp.MustCompile(`\s*,\s*(?:and\s+)?|\s+and\s+`)
	unmanageText  = regexp.MustCompile(`^I leave (\S+) unmanaged$`)
	startAtText   = regexp.MustCompile(`^the operator starts at version "(.*)"$`)
)

func isName(name string) bool {
	return componentName.MatchString(name) && !slices.Contains([]string{"and", "while", "without"}, name)
}

// ParseStep reads what [Step.Text] writes.
func ParseStep(text string) (Step, error) {
	text = strings.Join(strings.Fields(text), " ")
	for _, action := range []Action{DeleteInBackground, DeleteInForeground, Upgrade} {
		if step := (Step{Action: action}); step.Text() == text {
			return step, nil
		}
	}
	if match := startAtText.FindStringSubmatch(text); match != nil && versionName.MatchString(match[1]) {
		return Step{Action: StartAt, Version: match[1]}, nil
	}
	if match := unmanageText.FindStringSubmatch(text); match != nil {
		name, err := parseName(match[1])
		return Step{Action: Unmanage, Component: name}, err
	}
	return parseSwitch(text)
}

func parseSwitch(text string) (step Step, err error) {
	text, step.NoWait = strings.CutSuffix(text, withoutWaiting)
	if names, ok := strings.CutPrefix(text, uninstalling); ok {
		step.Uninstall, err = ParseList(names)
		return step, err
	}
	names, ok := strings.CutPrefix(text, installing)
	if !ok {
		return Step{}, fmt.Errorf("%.80q is not a step of a route", text)
	}
	names, removed, both := strings.Cut(names, whileUninstalling)
	if step.Install, err = ParseList(names); err != nil || !both {
		return step, err
	}
	if step.Uninstall, err = ParseList(removed); err != nil {
		return Step{}, err
	}
	for _, name := range step.Uninstall {
		if slices.Contains(step.Install, name) {
			return Step{}, fmt.Errorf("%s is both installed and uninstalled", name)
		}
	}
	return step, nil
}

// FormatList writes names as "a", "a and b" or "a, b and c".
func FormatList(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// ParseList reads component names that are separated by commas, by "and" or by
// both. A name may stand in double quotes.
func ParseList(text string) ([]string, error) {
	items := listSeparator.Split(strings.TrimSpace(text), MaxComponents+1)
	if len(items) > MaxComponents {
		return nil, fmt.Errorf("the list is longer than the limit of %d components", MaxComponents)
	}
	var names []string
	for _, item := range items {
		name, err := parseName(item)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("%s is listed twice", name)
		}
		names = append(names, name)
	}
	return names, nil
}

func parseName(text string) (string, error) {
	if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
		text = text[1 : len(text)-1]
	}
	if text == "" {
		return "", errors.New("a component's name is missing")
	}
	if !isName(text) {
		return "", fmt.Errorf(`%.80q is not a component's name; write a list as "a, b and c"`, text)
	}
	return text, nil
}
