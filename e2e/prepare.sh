#!/usr/bin/env bash
# Prepares a Debian machine for `make e2e`, and fails if a node cannot run on it. See docs/node-image.md.
# Its arguments go to nodeimage/build.sh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

readonly settings=$PWD/bin/e2e.env
export KIND_EXPERIMENTAL_PROVIDER=${KIND_EXPERIMENTAL_PROVIDER:-podman}

fail() {
	echo "error: $*" >&2
	exit 1
}

install_missing() {
	local package missing=()
	for package; do
		[[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	apt-get update -qq # The image is built from apt's lists too.
	((${#missing[@]} == 0)) || DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the lesser of one of this host's hard limits and a number.
within_limit() {
	local limit
	limit=$(ulimit -H "$1")
	[[ $limit != unlimited ]] && ((limit < $2)) && echo "$limit" || echo "$2"
}

# Podman's defaults ask for more than a sandboxed host allows, and for systemd. Only the tests get these settings.
configure_podman() {
	local files processes
	files=$(within_limit -n 1048576)
	processes=$(within_limit -u 16384)
	export CONTAINERS_CONF=$PWD/bin/containers.conf
	cat >"$CONTAINERS_CONF" <<-EOF
		[containers]
		default_ulimits = ["nofile=$files:$files", "nproc=$processes:$processes"]
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "file"
	EOF
	mkdir -p /lib/modules # kind mounts it, and Podman does not create it.
	export SETTLE_E2E_NETWORK=private
}

[[ $(id -u) == 0 ]] || fail "run this as root"
grep -qx ID=debian /etc/os-release || fail "this is no Debian machine"
mkdir -p bin
rm -f "$settings"

if [[ $KIND_EXPERIMENTAL_PROVIDER == podman ]]; then
	install_missing mmdebstrap podman containernetworking-plugins iptables iproute2
	configure_podman
else
	install_missing mmdebstrap
fi
e2e/nodeimage/build.sh "$@"

e2e/network.sh "$KIND_EXPERIMENTAL_PROVIDER" run --rm --privileged --entrypoint sh settle-node:latest \
	-c 'mount --make-rshared / && iptables --list --numeric >/dev/null' ||
	fail "$KIND_EXPERIMENTAL_PROVIDER cannot run the privileged container that a node is"

for name in KIND_EXPERIMENTAL_PROVIDER CONTAINERS_CONF SETTLE_E2E_NETWORK; do
	[[ -z ${!name-} ]] || echo "export $name=${!name@Q}"
done >"$settings"
echo "Ready for make e2e, which reads $settings"
