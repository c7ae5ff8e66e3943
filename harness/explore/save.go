package explore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

const findingsFolder = "findings"

// Save writes a feature into the output folder for each finding that the report will show, and names
// it in the report. Portable returns a case as it must be written in the given folder.
func (r Reproductions) Save(report *reports.Report, outDir string, portable func(c Case, dir string) Case) error {
	dir := filepath.Join(outDir, findingsFolder)
	var all []verdict.Finding
	for _, f := range report.Findings {
		all = append(all, f.Finding)
	}
	for _, f := range verdict.Group(verdict.Distinct(all)) {
		var cases []Case
		for _, c := range r[r.sighting(f, report.Findings)] {
			cases = append(cases, portable(c, dir))
		}
		if len(cases) == 0 {
			continue
		}
		text := Render(reports.Text(fmt.Sprintf("No %s on %s", f.Class, f.Object)), reports.FormatFinding(f), cases...)
		name, err := create(dir, fileName(f), text)
		if err != nil {
			return err
		}
		for i, sighting := range report.Findings {
			if f.SameCause(sighting.Finding) || slices.ContainsFunc(f.Others, sighting.SameCause) {
				report.Findings[i].Feature = findingsFolder + "/" + name
			}
		}
	}
	return nil
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// fileName is like fight-servingruntimes.
func fileName(f verdict.Finding) string {
	const longest = 60
	name := f.Object.Kind + "-" + f.Object.Name
	if f.Object.IsCRD() {
		name, _, _ = strings.Cut(f.Object.Name, ".")
	}
	name = unsafeInName.ReplaceAllString(strings.ToLower(name), "-")
	return string(f.Class) + "-" + strings.Trim(name[:min(len(name), longest)], "-")
}

// create writes a feature under the first name, from base on, that no other file has.
func create(dir, base, text string) (name string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	name = base + ".feature"
	for n := 2; ; n++ {
		path := filepath.Join(dir, name)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			_, err = file.WriteString(text)
			return name, errors.Join(err, file.Close())
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		if there, _ := os.ReadFile(path); string(there) == text {
			return name, nil
		}
		name = fmt.Sprintf("%s-%d.feature", base, n)
	}
}
