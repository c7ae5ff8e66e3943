package proc

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// ListeningPorts returns the TCP ports on which the process group of a [Child] listens, in its own network. It needs /proc.
func ListeningPorts(pid int) (ports []int, err error) {
	const listening = 10
	network, err := procfs.NewFS(fmt.Sprintf("/proc/%d", pid))
	if err != nil {
		return nil, err
	}
	processes, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var open []string
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PGRP == pid {
			targets, _ := process.FileDescriptorTargets() // It may have ended since.
			open = append(open, targets...)
		}
	}
	v4, err := network.NetTCP() //nolint:staticcheck // Netlink shows only settle's own network.
	v6, _ := network.NetTCP6()  //nolint:staticcheck // The same. A kernel may lack IPv6.
	for _, socket := range append(v4, v6...) {
		if socket.St == listening && slices.Contains(open, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			ports = append(ports, int(socket.LocalPort))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), err
}
