package gobuild

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

// flagList is a list of flags, which may be written as one string.
type flagList []string

// UnmarshalJSON implements [json.Unmarshaler].
func (l *flagList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*l = flagList{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(l))
}

var (
	versionTemplate = regexp.MustCompile(`\{\{[^}]*(Version|VERSION|Tag|TAG)\s*\}\}`)
	anyTemplate     = regexp.MustCompile(`\{\{[^}]*\}\}`)
)

// releaserRecipes reads the builds of ko and of GoReleaser, which share their form. Version fills their templates.
func releaserRecipes(p *survey.Project, name, version string) (recipes []recipe) {
	var settings struct {
		DefaultLdflags flagList
		Builds         []struct {
			Dir, Main, Binary string
			Ldflags, Tags     flagList
		}
	}
	if yaml.Unmarshal(p.Text(name), &settings) != nil {
		return nil
	}
	fill := func(flags flagList) string {
		return anyTemplate.ReplaceAllLiteralString(versionTemplate.ReplaceAllLiteralString(strings.Join(flags, " "), cmp.Or(version, unknown)), unknown)
	}
	for _, build := range settings.Builds {
		if strings.HasSuffix(build.Main, ".go") {
			build.Main = path.Dir(build.Main)
		}
		recipes = append(recipes, recipe{
			origin: name, dir: path.Join(path.Dir(name), build.Dir, build.Main), output: path.Base(build.Binary),
			ldflags: fill(build.Ldflags), tags: strings.Join(build.Tags, ","),
		})
	}
	if settings.DefaultLdflags != nil {
		recipes = append(recipes, recipe{origin: name, dir: path.Join(path.Dir(name), "..."), ldflags: fill(settings.DefaultLdflags)})
	}
	return recipes
}
