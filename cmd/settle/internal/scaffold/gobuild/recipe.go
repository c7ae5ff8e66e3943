package gobuild

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// recipe is one way in which the project builds a program.
type recipe struct {
	// origin is the file that says so.
	origin string
	// dir is the folder of the main package, or else what the command names in its place.
	dir string
	// output is the program's name, or empty.
	output        string
	ldflags, tags string
	// line is the unexpanded text of a Makefile's recipe, with its target filled in.
	line string
}

// recipesIn returns the go build commands of a shell script that starts in dir.
func recipesIn(origin, dir, script string, variables map[string]string) (recipes []recipe) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), origin)
	if err != nil {
		return nil
	}
	assigned := map[string]string{}
	config := inertShell(func(name string) string {
		if value, ok := assigned[name]; ok {
			return value
		}
		return variables[name]
	})
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				assigned[node.Name.Value], _ = expand.Literal(config, node.Value)
			}
		case *syntax.CallExpr:
			words := fields(config, node.Args)
			if len(words) == 2 && words[0] == "cd" && !path.IsAbs(words[1]) {
				dir = path.Join(dir, words[1])
			}
			if r, ok := parseBuild(dir, words); ok {
				r.origin = origin
				recipes = append(recipes, r)
			}
		}
		return true
	})
	return recipes
}

var flagsWithValue = []string{"C", "o", "p", "ldflags", "tags", "gcflags", "asmflags", "mod", "modfile", "installsuffix", "buildmode", "pgo", "coverpkg"}

func parseBuild(dir string, words []string) (r recipe, ok bool) {
	at := slices.Index(words, "build")
	if at < 1 || !slices.Contains([]string{"go", "xx-go", unknown}, path.Base(words[at-1])) {
		return r, false
	}
	flags, target := map[string]string{}, "."
	for i := at + 1; i < len(words); i++ {
		name, value, joined := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		switch {
		case !strings.HasPrefix(words[i], "-"):
			target = words[i]
		case !joined && slices.Contains(flagsWithValue, name) && i+1 < len(words):
			i++
			flags[name] = words[i]
		default:
			flags[name] = value
		}
	}
	if strings.HasSuffix(target, ".go") {
		target = path.Dir(target)
	}
	if flags["o"] != "" {
		r.output = path.Base(flags["o"])
	}
	r.dir, r.ldflags, r.tags = path.Join(dir, flags["C"], target), flags["ldflags"], flags["tags"]
	return r, true
}

var (
	linkedVariable = regexp.MustCompile(`-X[= ]\s*(?:'([^']*)'|"([^"]*)"|(\S+))`)
	// ofOneBuild matches the variables that only describe the occasion of a build.
	ofOneBuild = regexp.MustCompile(`(?i)\.\w*(date|time|timestamp|user|host|branch|commit|commitid|sha|hash|revision|state|dirty|repo)_*$`)
)

// variables returns the names and values that the linker is to set. A value may be empty or unknown.
func (r recipe) variables() (pairs [][2]string) {
	for _, match := range linkedVariable.FindAllStringSubmatch(r.ldflags, -1) {
		name, value, _ := strings.Cut(strings.Join(match[1:], ""), "=")
		if !ofOneBuild.MatchString(name) {
			pairs = append(pairs, [2]string{name, strings.Trim(value, `"'`)})
		}
	}
	return pairs
}
