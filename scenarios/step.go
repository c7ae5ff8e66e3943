package scenarios

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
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
	// Upgrade replaces the operator by another version, by default the current one.
	Upgrade
	// Restart kills the operator and starts it again.
	Restart
	// Disturb does something to the operator or its objects, and leaves the intent as it is.
	Disturb
	// Set and Unset edit a field of a component's resource.
	Set
	Unset
	// AddSecond and RemoveSecond make and delete another instance of a component's resource.
	AddSecond
	RemoveSecond
)

// NoProbeTag on a scenario keeps its states from being probed, unless a step asks for it.
const NoProbeTag = "@no-probe"

// Step is one action of a route.
type Step struct {
	Action Action
	// Install and Uninstall are the components of a [Switch].
	Install, Uninstall []string
	// NoWait makes the next step follow a [Switch] before it has settled.
	NoWait bool
	// Foreground deletes the manifests of a [Switch] that only uninstalls with their dependents going first.
	Foreground bool
	// Component is the subject of [Unmanage], of an edit, and of a second instance.
	Component string
	// Field is that of [Set] and [Unset]. Value is a string without its quotes, or JSON.
	Field trace.Path
	Value string
	// Elsewhere puts the instance of [AddSecond] in another namespace.
	Elsewhere bool
	// Version is the subject of [StartAt] and [Upgrade].
	Version string
	// Disturbance is that of [Disturb].
	Disturbance trace.Disturbance
}

const (
	installing        = "I install "
	uninstalling      = "I uninstall "
	whileUninstalling = " while uninstalling "
	inForeground      = " in the foreground"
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
		if s.Foreground {
			text += inForeground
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
		if s.Version != "" {
			return `I upgrade the operator to version "` + s.Version + `"`
		}
		return "I upgrade the operator"
	case Restart:
		return "I restart the operator"
	case Disturb:
		return s.Disturbance.Text()
	case Set, Unset, AddSecond, RemoveSecond:
		return s.editText()
	}
	return fmt.Sprintf("action %d", s.Action)
}

var (
	componentName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	versionName   = regexp.MustCompile(`^[^"\s\pZ\pC]+$`)
	listSeparator = regexp.MustCompile(`\s*,\s*(?:and\s+)?|\s+and\s+`)
)

func isName(name string) bool {
	return componentName.MatchString(name) && !slices.Contains([]string{"and", "while", "without"}, name)
}

// ParseSwitch returns the step that switches two lists of components, of which one may be empty.
func ParseSwitch(install, uninstall string) (step Step, err error) {
	if install != "" {
		step.Install, err = ParseList(install)
	}
	if err == nil && uninstall != "" {
		step.Uninstall, err = ParseList(uninstall)
	}
	for _, name := range step.Uninstall {
		if slices.Contains(step.Install, name) {
			return Step{}, fmt.Errorf("%s is both installed and uninstalled", name)
		}
	}
	return step, err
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
		name, err := ParseName(item)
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

// ParseName reads the name of a component, which may stand in double quotes.
func ParseName(text string) (string, error) {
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
