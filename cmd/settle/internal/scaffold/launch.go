package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/gobuild"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/manifest/release"
	"github.com/settle-harness/settle/harness/profile"
)

const (
	builtProgram = "${BUILD_DIR}/manager"
	// noProgram stands in the profile until the maintainer names one.
	noProgram = "./bin/manager"
)

// planLaunch decides how the operator's process is built and started.
func (d *draft) planLaunch(binary string) {
	var container corev1.Container
	var wanted gobuild.Wanted
	if d.Source != nil {
		container = d.Source.Container
		wanted.Container, wanted.Image, wanted.Near = container.Name, container.Image, d.Source.Manifests[0]
		wanted.Program, _ = release.CommandLine(container)
	}
	d.program = gobuild.Find(d.project, wanted)
	switch {
	case binary != "":
		d.Command = []string{profile.Escape(binary)}
	case d.program != nil:
		d.Command, d.builds = []string{builtProgram}, true
	default:
		d.Command = []string{noProgram}
		d.need("operator.command, and operator.build if it must be built: there is no main package in Go. With --binary, init tries a program that you have built")
	}
	if d.program != nil {
		d.takeFromImage(container)
	}
	d.planPorts(container)
}

func (d *draft) runnable() bool {
	return d.builds || d.Command[0] != noProgram || d.project.Has(path.Clean(noProgram))
}

// Build returns the command that builds the operator, or nil.
func (d *draft) Build() []string {
	if !d.builds {
		return nil
	}
	command := []string{"go", "build"}
	if d.program.Module != "." {
		command = append(command, "-C", d.program.Module)
	}
	return slices.Concat(escapeAll(append(command, d.program.Build().Flags...)), []string{"-o", builtProgram, profile.Escape(d.program.Package)})
}

func escapeAll(texts []string) (escaped []string) {
	for _, text := range texts {
		escaped = append(escaped, profile.Escape(text))
	}
	return escaped
}

var (
	// ofTheSystem matches the variables of an image that are not the operator's settings.
	ofTheSystem = regexp.MustCompile(`^(PATH|HOME|USER.*|OPERATOR|GO[A-Z0-9]*|CGO_.*|LANG|LC_.*|TMPDIR|SSL_CERT_.*|KUBECONFIG|KUBERNETES_SERVICE_.*|DEBIAN_.*|.*_PROXY)$`)
	systemPath  = regexp.MustCompile(`^/(tmp$|(usr/(local/)?)?s?bin(/|$)|etc(/ssl|/pki|/passwd|/group|$)|usr$|usr/local$|$)`)
)

// takeFromImage adds what the operator's image holds besides the program: arguments, variables and files.
func (d *draft) takeFromImage(container corev1.Container) {
	kodata := path.Join(d.program.Module, d.program.Package, "kodata")
	if _, err := os.Stat(d.project.Path(kodata)); err == nil {
		d.Env["KO_DATA_PATH"] = profile.Escape(kodata)
	}
	image := d.program.Image
	if image == nil {
		return
	}
	if len(container.Command) == 0 {
		line := image.Entrypoint
		if len(container.Args) == 0 {
			line = slices.Concat(line, image.Cmd)
		}
		if len(line) > 1 && !strings.HasSuffix(line[0], "sh") && !slices.Contains(line, "--") {
			d.Command = append(d.Command, escapeAll(line[1:])...)
		}
	}
	for name, value := range image.Env {
		shipped := slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name })
		if !shipped && value != "" && !ofTheSystem.MatchString(name) {
			d.Env[name] = profile.Escape(value)
		}
	}
	d.Copy = d.afterInitContainers(maps.Clone(image.Files))
	maps.DeleteFunc(d.Copy, func(at, from string) bool {
		info, err := os.Stat(d.project.Path(from))
		isProgram := err != nil || info.Mode().IsRegular() && info.Mode()&0o111 != 0
		isProse := survey.Mentions(from, "license", "licenses", "licence", "notice", "readme", "credits") > 0
		return isProgram || isProse || systemPath.MatchString(at) || from == d.program.Module || strings.Contains(at, "$") || d.isSource(from)
	})
}

// isSource reports whether a path is a part of what is built.
func (d *draft) isSource(name string) bool {
	return slices.ContainsFunc(d.project.Files, func(file string) bool {
		return (file == name || strings.HasPrefix(file, name+"/")) && slices.Contains([]string{".go", ".mod", ".sum"}, path.Ext(file))
	})
}

// afterInitContainers moves the files that an init container copies into a volume.
func (d *draft) afterInitContainers(files map[string]string) map[string]string {
	if d.Source == nil {
		return files
	}
	for _, container := range d.Source.Workload.Template.Spec.InitContainers {
		program, args := release.CommandLine(container)
		args = slices.DeleteFunc(args, func(arg string) bool { return profile.FlagName(arg) != "" })
		if path.Base(program) == "cp" && len(args) == 2 {
			from := path.Clean(strings.TrimSuffix(args[0], "*"))
			moved := gobuild.Moved(files, from, path.Clean(args[1]))
			maps.DeleteFunc(files, func(at, _ string) bool { return strings.HasPrefix(at+"/", from+"/") })
			maps.Copy(files, moved)
		}
	}
	return files
}

// settings returns the shipped container's variables and flags, by name, as far as they name a namespace plainly.
func (d *draft) settings() (variables, flags map[string]string) {
	variables, flags = map[string]string{}, map[string]string{}
	if d.Source == nil {
		return variables, flags
	}
	workload := d.Source.Workload
	pod := profile.Pod{Namespace: workload.Object.GetNamespace(), Annotations: workload.Template.Annotations}
	var references []string
	for _, variable := range d.Source.Container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			variables[variable.Name] = variable.Value
		case from.FieldRef != nil:
			variables[variable.Name] = pod.Field(from.FieldRef.FieldPath)
		}
		references = append(references, "$("+variable.Name+")", variables[variable.Name])
	}
	_, args := release.CommandLine(d.Source.Container)
	for i, arg := range args {
		_, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) && profile.FlagName(args[i+1]) == "" {
			value = args[i+1]
		} else if !joined {
			value = "true"
		}
		if name := profile.FlagName(arg); name != "" {
			flags[name] = strings.NewReplacer(references...).Replace(value)
		}
	}
	return variables, flags
}

var electsLeader = regexp.MustCompile(`^(enable-)?leader-elect(ion)?$`)

// planPorts puts the metrics and the probes on free ports of loopback, where the usual flags allow it.
func (d *draft) planPorts(container corev1.Container) {
	_, flags := d.settings()
	flag := func(names ...string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return flags[name] != "" }); i >= 0 {
			return names[i]
		}
		return append(slices.DeleteFunc(names, func(name string) bool { return !d.program.Says(`"` + name + `"`) }), "")[0]
	}
	if name := flag("metrics-bind-address", "metrics-addr"); name != "" {
		d.Args, d.Metrics = append(d.Args, "--"+name+"=127.0.0.1:${METRICS_PORT}"), "http://127.0.0.1:${METRICS_PORT}/metrics"
		// Secure metrics need permissions that are often not shipped, and each scrape would cause requests.
		if secure := flag("metrics-secure"); secure != "" {
			d.Args = append(d.Args, "--"+secure+"=false")
		}
	}
	probes := flag("health-probe-bind-address", "health-probe-addr")
	if probes != "" {
		d.Args = append(d.Args, "--"+probes+"=127.0.0.1:${HEALTH_PORT}")
	}
	if probe := container.ReadinessProbe; probe != nil && probe.HTTPGet != nil {
		scheme, port := strings.ToLower(cmp.Or(string(probe.HTTPGet.Scheme), "http")), fmt.Sprint(d.Source.Workload.Port(probe.HTTPGet.Port))
		if probes != "" && scheme == "http" {
			port = "${HEALTH_PORT}"
		}
		d.Health = fmt.Sprintf("%s://127.0.0.1:%s%s", scheme, port, profile.Escape(path.Join("/", probe.HTTPGet.Path)))
	}
	// One instance needs no election, and would end if a busy machine made it miss a renewal.
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if electsLeader.MatchString(name) && flags[name] == "true" {
			d.Args = append(d.Args, "--"+name+"=false")
		}
	}
}
