package cli

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// bearable returns how many clusters this machine can run side by side, each with a real operator.
func bearable() int { return clustersFor(runtime.GOMAXPROCS(0), freeMemory()) }

func clustersFor(cpus int, memory uint64) int {
	// An API server, etcd and an operator take up to a gibibyte between them where the CRDs are large.
	const most, each = 8, 3 << 29
	return max(1, min(cpus, most, int(min(memory/each, most)))) //nolint:gosec // It is at most 8.
}

// freeMemory returns the bytes that Linux has available, within any limit of this container. Elsewhere it is zero.
func freeMemory() uint64 {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0
	}
	free := *info.MemAvailableBytes
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path) // Only one version of cgroups is mounted.
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			free = min(free, limit)
		}
	}
	return free
}
