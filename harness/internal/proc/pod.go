package proc

// PodOptions describes what the programs in a [Pod] see.
type PodOptions struct {
	Hostname string
	// Mounts are made in order. They change nothing on the host.
	Mounts []Mount
}

// Mount shows a file or folder of the host at another path.
type Mount struct {
	Source string
	// At is the absolute path, which need not exist.
	At string
	// Veil is a folder above At that exists. Its other entries stay in view, and new ones are private.
	// It defaults to none if At exists, and else to the nearest.
	Veil string
}
