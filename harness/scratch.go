package harness

import "github.com/settle-harness/settle/harness/internal/proc"

// Folder is a private folder that is removed when it is closed, or when this process dies.
type Folder struct {
	Dir string

	watchdog *proc.Watchdog
}

// Scratch makes a [Folder].
func Scratch() (*Folder, error) {
	watchdog, err := proc.NewWatchdog()
	if err != nil {
		return nil, err
	}
	return &Folder{Dir: watchdog.Dir, watchdog: watchdog}, nil
}

// Close removes the folder.
func (f *Folder) Close() { f.watchdog.Close() }
