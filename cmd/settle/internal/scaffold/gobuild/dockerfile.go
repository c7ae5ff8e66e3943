package gobuild

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

// Image is what a Dockerfile says of an image, or of one of its stages.
type Image struct {
	Dockerfile      string
	Entrypoint, Cmd []string
	Env             map[string]string
	// Files maps an absolute path in the image to the project's file or folder that is copied there.
	Files map[string]string

	workdir string
	args    map[string]string
}

// dockerfile is one that is being read.
type dockerfile struct {
	project *survey.Project
	name    string
	// context is the folder that it is built in.
	context string
	global  map[string]string
	// images holds every stage, and stages those with a name.
	images  []*Image
	stages  map[string]*Image
	last    *Image
	recipes []recipe
}

var (
	commentLine = regexp.MustCompile(`(?m)^\s*#.*\n`)
	options     = regexp.MustCompile(`^(?:--\S+\s+)*`)
	fromOption  = regexp.MustCompile(`--from=(\S+)`)
)

func readDockerfile(p *survey.Project, name, context string) *dockerfile {
	d := &dockerfile{project: p, name: name, context: context, global: map[string]string{}, stages: map[string]*Image{}}
	d.last = &Image{args: d.global, Env: map[string]string{}, Files: map[string]string{}}
	for line := range strings.Lines(continuation.ReplaceAllString(commentLine.ReplaceAllString(string(p.Text(name)), ""), " ")) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		rest = strings.TrimSpace(rest)
		given := options.FindString(rest)
		d.follow(strings.ToUpper(instruction), given, rest[len(given):])
	}
	return d
}

func (d *dockerfile) variables() map[string]string {
	all := maps.Clone(d.last.args)
	maps.Copy(all, d.last.Env)
	return all
}

// words reads the arguments of an instruction, in either of their forms.
func (d *dockerfile) words(text string) (words []string) {
	if json.Unmarshal([]byte(text), &words) == nil {
		return words
	}
	var parsed []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil
		}
		parsed = append(parsed, word)
	}
	variables := d.variables()
	return fields(inertShell(func(name string) string { return variables[name] }), parsed)
}

func (d *dockerfile) follow(instruction, options, text string) {
	if instruction == "RUN" {
		d.recipes = append(d.recipes, recipesIn(d.name, d.context, text, d.variables())...)
		return
	}
	image, words := d.last, d.words(text)
	if len(words) == 0 {
		return
	}
	switch instruction {
	case "FROM":
		d.begin(words)
	case "ARG":
		for _, word := range words {
			name, value, given := strings.Cut(word, "=")
			if !given {
				value = d.global[name]
			}
			image.args[name] = value
		}
	case "ENV":
		if !strings.Contains(words[0], "=") {
			words = []string{words[0] + "=" + strings.Join(words[1:], " ")}
		}
		for _, word := range words {
			name, value, _ := strings.Cut(word, "=")
			image.Env[name] = value
		}
	case "WORKDIR":
		image.workdir = image.resolve(words[0])
	case "ENTRYPOINT":
		image.Entrypoint = words
	case "CMD":
		image.Cmd = words
	case "COPY", "ADD":
		for _, source := range words[:len(words)-1] {
			d.copy(options, source, words[len(words)-1])
		}
	}
}

func (d *dockerfile) begin(words []string) {
	next := &Image{Env: map[string]string{}, Files: map[string]string{}}
	if base := d.stages[words[0]]; base != nil {
		*next = *base
		next.Env, next.Files = maps.Clone(base.Env), maps.Clone(base.Files)
	}
	next.Dockerfile, next.args, d.last = d.name, map[string]string{}, next
	d.images = append(d.images, next)
	if len(words) == 3 {
		d.stages[words[2]] = next
	}
}

func (i *Image) resolve(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", i.workdir, name)
}

// copy follows a file of the project, also through earlier stages.
func (d *dockerfile) copy(options, source, destination string) {
	files := map[string]string{"/": d.context}
	if from := fromOption.FindStringSubmatch(options); from != nil {
		if files = nil; d.stages[from[1]] != nil {
			files = d.stages[from[1]].Files
		}
	}
	to := d.last.resolve(destination)
	for at, file := range Moved(files, path.Join("/", source), to) {
		info, err := os.Stat(d.project.Path(file))
		if err != nil {
			continue
		}
		if intoFolder := strings.HasSuffix(destination, "/") || destination == "."; at == to && intoFolder && !info.IsDir() {
			at = path.Join(at, path.Base(file))
		}
		d.last.Files[at] = file
	}
}

// Moved returns where the files at or below one path are after a copy to another.
func Moved(files map[string]string, from, to string) map[string]string {
	moved := map[string]string{}
	below := func(inner, outer string) (string, bool) {
		return strings.CutPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	for _, at := range slices.Sorted(maps.Keys(files)) {
		if rest, ok := below(at, from); ok {
			moved[path.Join(to, rest)] = files[at]
		} else if rest, ok := below(from, at); ok {
			moved[to] = path.Join(files[at], rest)
		}
	}
	return moved
}
