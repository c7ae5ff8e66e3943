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
	// Over is a path that exists on the host. Without Below, Source takes its place.
	Over string
	// Below is a relative path under Over, which need not exist. The other entries of Over stay in
	// view, and new ones are private.
	Below string
}
