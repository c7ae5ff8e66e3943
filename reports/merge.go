package reports

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-harness/settle/internal/lists"
)

// part is a report and the folder that it was read from.
type part struct {
	*Report

	dir string
}

// Merge joins the shards of one run, given as output folders, and returns the copies of their
// traces, logs and features that out must hold. It refuses a missing or doubled shard, and shards
// of different runs. The folder of a whole run may be given alone, and may be out itself.
//
// The result is not concluded.
func Merge(dirs []string, out string) (*Report, []File, error) {
	parts, err := readParts(dirs)
	if err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(parts, func(p part) bool { return sameFile(p.dir, out) }); i >= 0 {
		if len(parts) > 1 {
			return nil, nil, fmt.Errorf("%s holds shard %d, which the merged report would overwrite: choose another --out", out, parts[i].Shard.Index)
		}
		return parts[0].Report, nil, nil
	}
	copies, err := gather(parts)
	if err != nil {
		return nil, nil, err
	}
	merged := parts[0].Report
	for _, p := range parts {
		p.Doubts, p.DerivedDoubts = lists.Without(p.Doubts, p.DerivedDoubts), nil
		if p.Error != "" && len(parts) > 1 {
			p.Error = fmt.Sprintf("shard %d: %s", p.Shard.Index, p.Error)
		}
		if p.Report != merged {
			merged.absorb(p.Report)
		}
	}
	merged.Shard = Shard{Plan: merged.Shard.Plan}
	return merged, copies, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// readParts returns all shards of one run, in order.
func readParts(dirs []string) ([]part, error) {
	if len(dirs) == 0 {
		return nil, errors.New("no output folder to report on")
	}
	var parts []part
	for _, dir := range dirs {
		r, err := Read(dir)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			dir = filepath.Dir(dir)
		}
		parts = append(parts, part{r, dir})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return a.Shard.Index - b.Shard.Index })
	first := parts[0]
	if len(parts) == 1 && !first.Shard.Partial() {
		return parts, nil
	}
	for i, p := range parts {
		if !p.Shard.Partial() {
			return nil, fmt.Errorf("%s holds a whole run, not a shard: only the folders of --shard runs can be merged", p.dir)
		}
		if what := difference(first.Report, p.Report); what != "" {
			return nil, fmt.Errorf("%s and %s are shards of different runs: they differ in %s", first.dir, p.dir, what)
		}
		if i > 0 && parts[i-1].Shard.Index == p.Shard.Index {
			return nil, fmt.Errorf("%s and %s both hold shard %d of %d", parts[i-1].dir, p.dir, p.Shard.Index, p.Shard.Count)
		}
	}
	if len(parts) < first.Shard.Count {
		return nil, missingShards(parts)
	}
	return parts, nil
}

func difference(a, b *Report) string {
	switch {
	case a.Shard.Count != b.Shard.Count:
		return fmt.Sprintf("the number of shards (%d and %d)", a.Shard.Count, b.Shard.Count)
	case a.Command != b.Command:
		return fmt.Sprintf("the command (%q and %q)", a.Command, b.Command)
	case a.Version != b.Version:
		return fmt.Sprintf("settle's version (%q and %q)", a.Version, b.Version)
	case a.Backend != b.Backend:
		return fmt.Sprintf("the backend (%q and %q)", a.Backend, b.Backend)
	case a.Bounds != b.Bounds:
		return "their bounds"
	case a.Shard.Plan != b.Shard.Plan:
		return "the work planned: give every shard the same profile, features, flags and --seed"
	}
	return ""
}

func missingShards(parts []part) error {
	const named = 10
	total := parts[0].Shard.Count
	var missing []string
	for index := 1; index <= total && len(missing) < named; index++ {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.Shard.Index == index }) {
			missing = append(missing, strconv.Itoa(index))
		}
	}
	switch absent := total - len(parts); {
	case absent == 1:
		return fmt.Errorf("shard %s of %d is missing", missing[0], total)
	case absent > named:
		missing = append(missing, "...")
	}
	return fmt.Errorf("shards %s of %d are missing", strings.Join(missing, ", "), total)
}

// absorb adds another shard's results.
func (r *Report) absorb(other *Report) {
	if other.Started.Before(r.Started) {
		r.Started = other.Started
	}
	r.Took = max(r.Took, other.Took) // Shards run side by side, on clocks that need not agree.
	r.Error = strings.TrimSpace(r.Error + "\n" + other.Error)
	r.Doubts = append(r.Doubts, other.Doubts...)
	r.Unchecked = append(r.Unchecked, other.Unchecked...)
	r.Findings = append(r.Findings, other.Findings...)
	r.Warnings, r.Strict = append(r.Warnings, other.Warnings...), r.Strict || other.Strict
	r.Scenarios = append(r.Scenarios, other.Scenarios...)
	r.Traces = append(r.Traces, other.Traces...)
	r.Coverage.Planned = append(r.Coverage.Planned, other.Coverage.Planned...)
	for _, cases := range other.Coverage.Parts {
		r.Coverage.Add(cases)
	}
	if other.Gate == nil {
		return
	}
	if r.Gate == nil {
		r.Gate = new(Gate)
	}
	for _, f := range other.Gate.Fixed {
		if !slices.ContainsFunc(r.Gate.Fixed, func(had Finding) bool { return had.SameCause(f.Finding) }) {
			r.Gate.Fixed = append(r.Gate.Fixed, f)
		}
	}
	r.Gate.Rises = append(r.Gate.Rises, other.Gate.Rises...)
	r.Gate.Compared += other.Gate.Compared
	r.Gate.Lost = lists.SortedSet(append(r.Gate.Lost, other.Gate.Lost...))
	r.Gate.LessCoverage = r.Gate.LessCoverage || other.Gate.LessCoverage
}
