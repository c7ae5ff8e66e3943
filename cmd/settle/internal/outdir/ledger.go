package outdir

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/settle-harness/settle/reports"
)

const (
	// ledgerFile is not hidden, because CI systems leave hidden files out of their artifacts.
	ledgerFile = "settle-files.json"
	ledgerKind = "settle/v1 output files"
)

var draftName = regexp.MustCompile(`^\.settle-[A-Z2-7]{26,}\.partial$`)

func newDraftName() string { return ".settle-" + rand.Text() + ".partial" }

// ledger lists the files that settle wrote.
type ledger struct {
	Kind string `json:"kind"`
	// Recording says which traces and logs are being written, and Processes whose logs. Both are
	// left over if settle is killed.
	Recording Recording `json:"recording,omitzero"`
	Processes []string  `json:"processes,omitempty"`
	// Files holds two entries for a file that is being replaced.
	Files []entry `json:"files"`
}

type entry struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

func (l *ledger) add(file entry) {
	if !slices.Contains(l.Files, file) {
		l.Files = append(l.Files, file)
	}
}

// load reads the ledger, and completes it for a run that could not.
func (f *Folder) load(processes []string) error {
	hasLedger := f.exists(ledgerFile)
	if hasLedger {
		if !f.isPlain(ledgerFile) {
			return &CollisionError{f.path(ledgerFile)}
		}
		data, err := os.ReadFile(f.path(ledgerFile))
		if err != nil {
			return err
		}
		if json.Unmarshal(data, &f.ledger) != nil || f.ledger.Kind != ledgerKind {
			return &CollisionError{f.path(ledgerFile)}
		}
	}
	known := slices.Concat(f.ledger.Processes, processes)
	f.recoverKilled(known)
	if report, unlisted := f.unlistedReport(); unlisted || !hasLedger {
		f.recognise(report, known)
	}
	f.ledger.Kind, f.ledger.Recording, f.ledger.Processes = ledgerKind, Nothing, processes
	return nil
}

func (f *Folder) save() error {
	render := func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(f.ledger)
	}
	return f.replace(reports.File{Name: ledgerFile, Render: render}, func(string) error { return nil })
}

// measure returns a file's entry as it would be now. Only a plain file that can be read has one.
func (f *Folder) measure(name string) (entry, bool) {
	if !f.isPlain(name) {
		return entry{}, false
	}
	file, err := os.Open(f.path(name))
	if err != nil {
		return entry{}, false
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return entry{Name: name, SHA256: fmt.Sprintf("%x", hash.Sum(nil))}, err == nil
}

// own enters a file in the ledger as it is now.
func (f *Folder) own(name string) {
	if file, ok := f.measure(name); ok {
		f.ledger.add(file)
	}
}

func (f *Folder) owns(name string) bool {
	file, ok := f.measure(name)
	return ok && slices.Contains(f.ledger.Files, file)
}

// intact returns the entries whose files are still as settle wrote them.
func (f *Folder) intact() []entry {
	return slices.DeleteFunc(slices.Clone(f.ledger.Files), func(file entry) bool {
		now, ok := f.measure(file.Name)
		return !ok || now != file
	})
}
