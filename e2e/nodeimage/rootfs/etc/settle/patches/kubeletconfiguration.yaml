# The node has no systemd, and its cgroup namespace already sets it apart from the host.
cgroupDriver: cgroupfs
cgroupRoot: /
failCgroupV1: false
imageServiceEndpoint: unix:///run/local-images.sock
