package outdir

import (
	"regexp"
	"slices"
)

// Recording says which files the harness writes into the folder by itself.
type Recording string

// The kinds of recording.
const (
	Nothing Recording = ""
	// Watch is the trace of settle watch.
	Watch Recording = "watch"
	// Clusters is a trace and logs for each cluster, and the saved features.
	Clusters Recording = "clusters"
)

const (
	// WatchTrace is the name of the trace of settle watch.
	WatchTrace = "traces/watch.jsonl.gz"
	// Findings is the subfolder of the saved features.
	Findings = "findings"
)

// layout is where a recording goes. A file is scrubbed by way of a copy whose name ends in .new.
type layout struct{ folders, files *regexp.Regexp }

var layouts = map[Recording]layout{
	Watch: {
		folders: regexp.MustCompile(`^traces$`),
		files:   regexp.MustCompile(`^traces/watch\.jsonl\.gz(\.new)?$`),
	},
	Clusters: {
		folders: regexp.MustCompile(`^(findings|traces|logs|logs/cluster-\d+(/[^/]+-control-plane)?)$`),
		files:   regexp.MustCompile(`^(traces/cluster-\d+\.jsonl\.gz|logs/cluster-\d+/.+\.log)(\.new)?$`),
	},
}

// CheckRecording returns a [*CollisionError] if a recording could write over somebody else's file,
// or through a link.
func (f *Folder) CheckRecording(r Recording) error {
	for _, name := range slices.Concat([]string{Findings}, f.list("traces"), f.list("logs")) {
		if layout, ok := layouts[r]; ok && layout.folders.MatchString(name) {
			if err := f.checkFolder(name); err != nil {
				return err
			}
		}
	}
	return f.Check(f.recorded(r)...)
}

// Record announces a recording that [Folder.CheckRecording] has allowed. Its files count as settle's
// from now on, even if settle is killed.
func (f *Folder) Record(r Recording) error {
	f.ledger.Recording, f.earlierFeatures = r, f.list(Findings)
	if err := f.begin(); err != nil {
		return err
	}
	return f.save()
}

// Saved enters the features that this run has saved in the ledger. One that was there before
// remains whose it was.
func (f *Folder) Saved(features ...string) {
	for _, name := range features {
		if f.ledger.Recording == Clusters && !slices.Contains(f.earlierFeatures, name) {
			f.own(name)
		}
	}
}

// recorded returns what is there under the names of a recording's traces and logs.
func (f *Folder) recorded(r Recording) []string {
	layout, ok := layouts[r]
	if !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(f.list("traces"), f.list("logs")), func(name string) bool { return !layout.files.MatchString(name) })
}
