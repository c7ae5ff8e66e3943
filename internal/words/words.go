// Package words puts numbers and times into sentences.
package words

import (
	"fmt"
	"strings"
	"time"
)

// Count returns "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Brief rounds a duration to what a reader cares about, as in "23ms", "5.8s" and "1m".
func Brief(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	return strings.Replace(d.Round(100*time.Millisecond).String(), "m0s", "m", 1)
}
