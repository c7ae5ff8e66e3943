package scaffold

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// manager is what the source of the operator's main package tells about running it.
type manager struct {
	// Package is the argument for go build.
	Package string
	// flags maps each flag's name to the source text of its default.
	flags map[string]string
	// endpoints holds the health checks that are registered.
	endpoints                           []string
	isMain, startsManager, alwaysSecure bool
}

// findManager looks where the layouts put the main package, and prefers the one that starts a manager.
func findManager(dir string) (*manager, error) {
	commands, _ := fs.Glob(os.DirFS(dir), "cmd/*")
	var first *manager
	for _, folder := range slices.Concat([]string{"cmd", "."}, commands) {
		candidate, err := readPackage(dir, folder)
		switch {
		case err != nil:
			return nil, err
		case candidate.isMain && candidate.startsManager:
			return candidate, nil
		case candidate.isMain:
			first = cmp.Or(first, candidate)
		}
	}
	if first == nil {
		return nil, errNoProject
	}
	return first, nil
}

func readPackage(dir, folder string) (*manager, error) {
	found := &manager{Package: strings.TrimSuffix("./"+folder, "/."), flags: map[string]string{}}
	names, _ := fs.Glob(os.DirFS(dir), path.Join(folder, "*.go"))
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(path.Base(name), ".") {
			continue
		}
		source, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("looking for the main package: %w", err)
		}
		if source.Name.Name == "main" {
			for node := range ast.Preorder(source) {
				found.note(node)
			}
		}
	}
	return found, nil
}

var flagDefinition = regexp.MustCompile(`^(?:String|Bool|Int|Uint)(?:32|64)?(Var)?$`)

func (m *manager) note(node ast.Node) {
	switch node := node.(type) {
	case *ast.FuncDecl:
		m.isMain = m.isMain || node.Name.Name == "main" && node.Recv == nil
	case *ast.KeyValueExpr:
		if key, ok := node.Key.(*ast.Ident); ok && key.Name == "SecureServing" {
			m.alwaysSecure = types.ExprString(node.Value) == "true"
		}
	case *ast.CallExpr:
		if function, ok := node.Fun.(*ast.SelectorExpr); ok {
			m.noteCall(function.Sel.Name, node.Args)
		}
	}
}

func (m *manager) noteCall(function string, args []ast.Expr) {
	switch function {
	case "NewManager":
		m.startsManager = true
	case "AddReadyzCheck":
		m.endpoints = append(m.endpoints, "readyz")
	case "AddHealthzCheck":
		m.endpoints = append(m.endpoints, "healthz")
	}
	match := flagDefinition.FindStringSubmatch(function)
	if match == nil || len(args) < 3 {
		return
	}
	if match[1] != "" {
		args = args[1:]
	}
	if name, err := strconv.Unquote(types.ExprString(args[0])); err == nil {
		m.flags[name] = types.ExprString(args[1])
	}
}

// flag returns the first of the names that the manager defines, or "".
func (m *manager) flag(names ...string) string {
	for _, name := range names {
		if _, defined := m.flags[name]; defined {
			return name
		}
	}
	return ""
}

// MetricsFlag names the flag for the metrics address, if there is one.
func (m *manager) MetricsFlag() string { return m.flag("metrics-bind-address", "metrics-addr") }

// HealthFlag names the flag for the probes' address, if there is one.
func (m *manager) HealthFlag() string {
	return m.flag("health-probe-bind-address", "health-probe-addr", "health-addr")
}

// WebhookPortFlag names the flag for the webhook server's port, if there is one.
func (m *manager) WebhookPortFlag() string { return m.flag("webhook-port", "webhook-server-port") }

// WebhookHostFlag names the flag for the webhook server's host, if there is one.
func (m *manager) WebhookHostFlag() string { return m.flag("webhook-host") }

// LeaderFlag names the flag for leader election, if that is on by default.
func (m *manager) LeaderFlag() string {
	if name := m.flag("leader-elect", "enable-leader-election"); m.flags[name] == "true" {
		return name
	}
	return ""
}

// MetricsScheme is how the manager serves metrics unless told otherwise.
func (m *manager) MetricsScheme() string {
	if m.alwaysSecure || m.flags["metrics-secure"] == "true" {
		return "https"
	}
	return "http"
}

// HealthPath is the probe that tells best that the manager has started, if it has any.
func (m *manager) HealthPath() string {
	for _, endpoint := range []string{"readyz", "healthz"} {
		if slices.Contains(m.endpoints, endpoint) {
			return endpoint
		}
	}
	return ""
}
