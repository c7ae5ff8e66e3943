package reports

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/settle-harness/settle/internal/words"
)

const (
	// maxMarkdown lets summary.md serve as a comment on a pull request.
	maxMarkdown = 64_000
	// maxStepSummary is the size above which GitHub refuses a step's whole summary.
	maxStepSummary = 1 << 20
	// What the summary shows of long lists.
	markdownFindings = 20
	markdownLines    = 50
)

// markdown returns the summary in at most limit bytes. Untrusted text appears only in code
// blocks, where it cannot link, mention anyone or load an image.
func (r *Report) markdown(dir string, limit int) string {
	blocks := []string{fmt.Sprintf("## settle: %s\n\n%s\n%s\n", r.headline(), fenced(subjectLine(r.Tested())), strings.TrimSpace(r.totals()+"\n\n"+r.reach()))}
	findings, sections := r.diagnosed(markdownFindings)
	for _, f := range findings {
		blocks = append(blocks, fenced(r.block(f, dir)))
	}
	for _, s := range sections {
		body := fenced(strings.Join(capped(s.Lines, markdownLines), "\n"))
		if s.Status == "" {
			blocks = append(blocks, folded(s.Title, len(s.Lines), body))
		} else {
			blocks = append(blocks, "### "+s.Title+"\n\n"+body)
		}
	}
	if len(r.Scenarios) > 0 {
		lines := each(r.gravestFirst(), func(i int) string {
			s := r.Scenarios[i]
			return fmt.Sprintf("%-12s %8s  %s", s.Status, words.Brief(s.Took), s.label())
		})
		blocks = append(blocks, folded("Scenarios", len(lines), fenced(strings.Join(capped(lines, markdownLines), "\n"))))
	}

	const cut = "Some parts are left out for size; report.html has them.\n"
	var summary strings.Builder
	shortened := false
	for _, block := range blocks {
		switch {
		case summary.Len()+len(block)+1+len(cut) <= limit:
			summary.WriteString(block + "\n")
		case summary.Len() == 0:
			return ""
		default:
			shortened = true
		}
	}
	if shortened {
		summary.WriteString(cut)
	}
	return summary.String()
}

// fenced returns a code block that nothing in text can close.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + text + "\n" + fence + "\n"
}

func folded(title string, n int, body string) string {
	return fmt.Sprintf("<details><summary>%s (%d)</summary>\n\n%s\n</details>\n", title, n, body)
}

// AppendStepSummary appends the Markdown summary to the file at path, as far as GitHub's limit allows.
// Dir is the output folder.
func AppendStepSummary(path, dir string, r *Report) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("appending to the step summary: %w", err)
		}
	}()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// A full summary is no reason to fail a run. The line break ends whatever came before.
	if summary := r.markdown(dir, int(min(maxMarkdown, maxStepSummary-info.Size()-1))); summary != "" {
		_, err = file.WriteString("\n" + summary)
	}
	return err
}
