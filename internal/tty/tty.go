// Package tty tells a terminal that can redraw its lines from a pipe or a file.
package tty

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/term"
)

// Size returns a function that measures the terminal behind w, or nil if there is none.
func Size(w io.Writer) func() (width, height int) {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() (int, int) {
		width, height, _ := term.GetSize(int(file.Fd())) // A terminal of unknown size gets the usual one.
		return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
	}
}
