package outdir_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/cmd/settle/internal/outdir"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
	"github.com/settle-harness/settle/reports"
)

func TestOutdir(t *testing.T) { testenv.Run(t, "outdir") }

const (
	ledger     = "settle-files.json"
	firstTrace = "traces/cluster-1.jsonl.gz"
	feature    = "findings/leak.feature"
)

func file(name string) reports.File {
	return reports.File{Name: name, Render: func(w io.Writer) error {
		_, err := io.WriteString(w, "settle's")
		return err
	}}
}

func traceText() string {
	var text bytes.Buffer
	writer := trace.NewWriter(&text)
	Expect(errors.Join(writer.Write(&trace.Event{Header: &trace.Header{Version: trace.FormatVersion}}), writer.Close())).To(Succeed())
	return text.String()
}

func collidesAt(name string) OmegaMatcher {
	return MatchError(ContainSubstring(name + " is in the way"))
}

var _ = Describe("An output folder", func() {
	var dir string
	BeforeEach(func() { dir = GinkgoT().TempDir() })

	put := func(name, text string) {
		GinkgoHelper()
		Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}
	// files returns the text of each file but the ledger, by name.
	files := func() map[string]string {
		all := map[string]string{}
		Expect(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && name != ledger {
				text, _ := os.ReadFile(filepath.Join(dir, name))
				all[name] = string(text)
			}
			return err
		})).To(Succeed())
		return all
	}
	open := func(processes ...string) *outdir.Folder {
		GinkgoHelper()
		folder, err := outdir.Open(dir, processes...)
		Expect(err).NotTo(HaveOccurred())
		return folder
	}
	// record does what a run does before it writes its report.
	record := func() *outdir.Folder {
		GinkgoHelper()
		folder := open("sidecar")
		Expect(folder.Record(outdir.Clusters)).To(Succeed())
		put(firstTrace, traceText())
		for _, name := range []string{"logs/cluster-1/operator.log", "logs/cluster-1/sidecar.log", "logs/cluster-1/a-control-plane/pods/b.log", feature} {
			put(name, "settle's")
		}
		return folder
	}
	run := func() {
		GinkgoHelper()
		folder := record()
		folder.Saved(feature)
		Expect(folder.Write(file("junit.xml"))).To(Succeed())
		Expect(folder.Close()).To(Succeed())
	}
	// kill goes on in a copy of the folder as it is, which no process holds.
	kill := func(folder *outdir.Folder) {
		GinkgoHelper()
		left := GinkgoT().TempDir()
		Expect(os.CopyFS(left, os.DirFS(dir))).To(Succeed())
		Expect(folder.Close()).To(Succeed())
		dir = left
	}
	// reuse begins the next run.
	reuse := func() error {
		folder := open()
		defer func() { Expect(folder.Close()).To(Succeed()) }()
		if err := errors.Join(folder.Check("junit.xml", "report.json"), folder.CheckRecording(outdir.Clusters)); err != nil {
			return err
		}
		return folder.Clear(func(string) bool { return false })
	}

	It("loses all of settle's files to the next run, and nobody else's", func() {
		theirs := []string{"cucumber.json", "junit.xml.partial", "logs/cluster-prod/apiserver.log", "logs/cluster-1/.DS_Store", "traces/mine.jsonl.gz", "findings/mine.feature"}
		for _, name := range theirs {
			put(name, "theirs")
		}
		before := files()
		run()
		Expect(reuse()).To(Succeed())
		Expect(files()).To(Equal(before))
	})

	It("keeps a feature that was edited", func() {
		run()
		put(feature, "edited")
		Expect(reuse()).To(Succeed())
		Expect(files()).To(Equal(map[string]string{feature: "edited"}))
	})

	It("keeps the user's feature that a run has used as its own", func() {
		put(feature, "settle's")
		run()
		Expect(reuse()).To(Succeed())
		Expect(files()).To(HaveKey(feature))
	})

	DescribeTable("refuses somebody else's file under a name that settle writes, and changes nothing", func(name string) {
		put(name, "theirs")
		Expect(reuse()).To(collidesAt(name))
		Expect(files()).To(Equal(map[string]string{name: "theirs"}))
		Expect(filepath.Join(dir, ledger)).NotTo(BeAnExistingFile())
	},
		Entry(nil, "junit.xml"), Entry(nil, "report.json"), Entry(nil, firstTrace), Entry(nil, firstTrace+".new"),
		Entry(nil, "logs/cluster-2/operator.log"), Entry(nil, "logs"), Entry(nil, "findings"),
	)

	DescribeTable("refuses a file of settle's that has been replaced", func(name string) {
		run()
		put(name, "theirs")
		Expect(reuse()).To(collidesAt(name))
	}, Entry(nil, "junit.xml"), Entry(nil, firstTrace), Entry(nil, "logs/cluster-1/operator.log"))

	It("refuses somebody else's file in place of the ledger", func() {
		put(ledger, `{"files": []}`)
		Expect(outdir.Open(dir)).Error().To(collidesAt(ledger))
	})

	DescribeTable("neither writes nor deletes through a link", func(name string) {
		run()
		before := files()
		Expect(os.Rename(filepath.Join(dir, name), filepath.Join(dir, "kept"))).To(Succeed())
		Expect(os.Symlink(filepath.Join(dir, "kept"), filepath.Join(dir, name))).To(Succeed())
		Expect(reuse()).To(collidesAt(name))

		folder := open()
		Expect(errors.Join(folder.Clear(func(string) bool { return false }), folder.Close())).To(Succeed())
		for old, text := range before {
			if rest, err := filepath.Rel(name, old); err == nil && filepath.IsLocal(rest) {
				Expect(files()).To(HaveKeyWithValue(filepath.Join("kept", rest), text))
			}
		}
	}, Entry(nil, "junit.xml"), Entry(nil, firstTrace), Entry(nil, "traces"), Entry(nil, "logs/cluster-1"), Entry(nil, "findings"))

	It("writes the other files if one fails, or has appeared during the run", func() {
		folder := open()
		put("junit.xml", "theirs")
		broken := reports.File{Name: "summary.md", Render: func(io.Writer) error { return errors.New("the disk is full") }}
		err := folder.Write(file("junit.xml"), broken, file("report.html"))
		Expect(err).To(And(collidesAt("junit.xml"), MatchError(ContainSubstring("summary.md: the disk is full"))))
		Expect(folder.Close()).To(Succeed())
		Expect(files()).To(Equal(map[string]string{"junit.xml": "theirs", "report.html": "settle's"}))
	})

	Describe("after a run that was killed", func() {
		It("loses what the run had written, and keeps what may be the user's", func() {
			folder := record()
			put(firstTrace+".new", "")
			Expect(folder.Write(file("junit.xml"), reports.File{Name: "report.html", Render: func(io.Writer) error {
				left := GinkgoT().TempDir()
				defer func() { dir = left }()
				return os.CopyFS(left, os.DirFS(dir)) // The folder as a kill would leave it now, with a draft.
			}})).To(Succeed())
			Expect(folder.Close()).To(Succeed())
			put("logs/cluster-1/notes.txt", "theirs")
			Expect(reuse()).To(Succeed())
			Expect(files()).To(Equal(map[string]string{feature: "settle's", "logs/cluster-1/notes.txt": "theirs"}))
		})

		DescribeTable("refuses what has been put in the way since", func(name string) {
			kill(record())
			put(name, "theirs")
			Expect(reuse()).To(collidesAt(name))
		}, Entry(nil, "junit.xml"), Entry(nil, firstTrace), Entry(nil, "logs/cluster-1/mine.log"))
	})

	Describe("with no ledger", func() {
		ended := time.Date(2026, 3, 4, 5, 7, 0, 0, time.UTC)
		BeforeEach(func() {
			put("report.json", `{"formatVersion": 1, "status": "fail", "started": "2026-03-04T05:06:00Z", "took": 60000000000,
				"traces": ["traces/cluster-1.jsonl.gz", "mine.jsonl.gz"], "findings": [
				{"class": "leak", "fingerprint": "a", "feature": "findings/leak.feature"},
				{"class": "leak", "fingerprint": "b", "feature": "findings/edited.feature"}]}`)
			put("junit.xml", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"settle\" time=\"9.391\">")
			put("summary.md", "## settle: FAIL")
			put("logs/cluster-1/etcd.log", "settle's")
			put(firstTrace, traceText())
			put(feature, "settle's")
			Expect(os.Chtimes(filepath.Join(dir, feature), ended, ended)).To(Succeed())
		})

		It("tells settle's files by their content", func() {
			theirs := map[string]string{"mine.jsonl.gz": traceText(), "findings/edited.feature": "edited", "cucumber.json": `[{"id": "theirs"}]`}
			for name, text := range theirs {
				put(name, text)
			}
			Expect(reuse()).To(Succeed())
			Expect(files()).To(Equal(theirs))
		})

		It("refuses another tool's file beside them", func() {
			put("junit.xml", "<?xml version=\"1.0\"?>\n<testsuites name=\"unit\">")
			Expect(reuse()).To(collidesAt("junit.xml"))
		})
	})

	It("is held by one run at a time", func() {
		folder := open()
		Expect(outdir.Open(dir)).Error().To(MatchError(outdir.ErrBusy))
		Expect(errors.Join(folder.Close(), open().Close())).To(Succeed())
	})
})
