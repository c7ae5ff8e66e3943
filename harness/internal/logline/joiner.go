package logline

import (
	"strconv"
	"strings"
)

// maxBlock is how many lines of one value a [Joiner] keeps.
const maxBlock = 200

// Joiner puts together the lines over which klog spreads a value that holds a newline. The zero value is ready.
type Joiner struct {
	head  string
	block []string
}

// Add takes the next line of one process. It returns a whole record, or "" while there is more to come.
func (j *Joiner) Add(line string) string {
	inBlock := j.head != ""
	switch {
	case inBlock && strings.HasPrefix(line, "\t"):
		if len(j.block) < maxBlock {
			j.block = append(j.block, line[1:])
		}
		return ""
	case inBlock && strings.HasPrefix(line, " >"):
		line = j.head + strconv.Quote(strings.Join(j.block, "\n")) + line[2:]
	}
	*j = Joiner{}
	head, opens := strings.CutSuffix(line, "=<")
	if opens && klogHeader.MatchString(line) {
		j.head = head + "="
		return ""
	}
	return line
}
