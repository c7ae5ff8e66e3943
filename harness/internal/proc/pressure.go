package proc

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// Pressure measures how long processes have had to wait for a CPU. Where the kernel does not say,
// which is everywhere but on Linux, it measures nothing.
type Pressure struct {
	total time.Duration
}

// Since returns the time in which some process waited since the last call.
func (p *Pressure) Since() time.Duration {
	text, _ := os.ReadFile("/proc/pressure/cpu")
	some, _, _ := strings.Cut(string(text), "\n")
	_, total, _ := strings.Cut(some, "total=")
	microseconds, _ := strconv.ParseInt(total, 10, 64)
	before := p.total
	p.total = time.Duration(microseconds) * time.Microsecond
	return p.total - before
}
