#!/usr/bin/env bash
# Builds a kind node image from Debian's packages and Go modules. See docs/node-image.md.
set -euo pipefail
umask 022

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly here
readonly pause_image=localhost/settle/pause:1
readonly packages=containerd,runc,containernetworking-plugins,iptables,iproute2,mount,tini
readonly programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl kubeadm local-images)

usage() {
	cat <<-EOF
		usage: $0 [--tag NAME] [--work DIR]

		  --tag NAME   name of the image (default settle-node:latest)
		  --work DIR   keep the Debian tree and the binaries in DIR, and reuse them next time

		The image goes to the engine that kind would choose. KIND_EXPERIMENTAL_PROVIDER names another.
	EOF
}

step() { echo "[${SECONDS}s] $*" >&2; }

fail() {
	echo "error: $*" >&2
	exit 1
}

check_tools() {
	command -v go >/dev/null || fail "go is not installed"
	command -v mmdebstrap >/dev/null || fail "mmdebstrap is not installed: apt-get install mmdebstrap"
	command -v "$engine" >/dev/null || fail "$engine is not installed: kind needs Docker or Podman"
	"$engine" version >/dev/null 2>&1 || fail "$engine does not answer: start it, or set KIND_EXPERIMENTAL_PROVIDER"
}

# A docker command may be Podman under another name, which kind does not take for Docker.
choose_engine() {
	if [[ -n ${KIND_EXPERIMENTAL_PROVIDER-} ]]; then
		echo "$KIND_EXPERIMENTAL_PROVIDER"
	elif [[ $(docker -v 2>/dev/null) == 'Docker version'* ]]; then
		echo docker
	else
		echo podman
	fi
}

# Prints this host's sources of Debian's main component, one apt line each.
debian_sources() {
	# shellcheck disable=SC2016 # apt expands these.
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
		'Created-By: Packages' 'Origin: Debian' 'Component: main' | sort -u
}

build_debian() {
	[[ -s $work/debian.tar ]] && return
	local sources suite
	sources=$(debian_sources)
	[[ -n $sources ]] || fail "apt knows no Debian source: use a Debian host, and run apt-get update"
	suite=$(awk 'NR == 1 { sub(/-.*/, "", $3); print $3 }' <<<"$sources")
	apt-config dump | grep -E '^Acquire::(https?::|Check-)' >"$work/apt.conf" || true

	# apt's settings can hold credentials, so they do not stay in the image.
	# shellcheck disable=SC2016 # The hook's shell expands $1.
	mmdebstrap --quiet --variant=essential --format=tar --include="$packages" --aptopt="$work/apt.conf" \
		--dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		--customize-hook='chroot "$1" update-alternatives --quiet --set iptables /usr/sbin/iptables-legacy' \
		--customize-hook='chroot "$1" update-alternatives --quiet --set ip6tables /usr/sbin/ip6tables-legacy' \
		--customize-hook='find "$1/etc/apt" -type f ! -name 00mmdebstrap -delete' \
		--customize-hook='rm -f "$1/etc/containerd/config.toml"' \
		"$suite" "$work/debian.partial" - <<<"$sources"
	mv "$work/debian.partial" "$work/debian.tar"
}

# A copy of the project's go.mod gives the same versions, and so the same build cache, as settle itself.
build_binaries() (
	mkdir -p "$work/module"
	cd "$work/module"
	cp "$here"/../../go.{mod,sum} .
	cp -R "$here/kube" "$here/pause" .
	export CGO_ENABLED=0 GOOS=linux GOWORK=off

	local version major minor stamp=k8s.io/component-base/version
	version=$(go list -mod=mod -m -f '{{.Version}}' k8s.io/kubernetes)
	IFS=. read -r major minor _ <<<"${version#v}"
	printf %s "$version" >"$work/version"

	go build -mod=mod -ldflags '-s -w' -o "$work/pause" pause/*.go
	go build -mod=mod -o "$work/kube" \
		-ldflags "-s -w -X $stamp.gitVersion=$version -X $stamp.gitMajor=$major -X $stamp.gitMinor=$minor" kube/*.go
)

# Writes the pause image to $1, in the format of `docker save`.
pack_pause_image() {
	local dir=$work/pause-image digest
	mkdir -p "$dir"
	tar -C "$work" --owner=0 --group=0 --mode=755 -cf "$dir/layer.tar" pause
	digest=$(sha256sum "$dir/layer.tar" | cut -d' ' -f1)
	cat >"$dir/config.json" <<-EOF
		{"os": "linux", "architecture": "$(go env GOARCH)",
		 "config": {"Entrypoint": ["/pause"], "User": "65535:65535", "Env": ["PATH=/usr/local/bin"]},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
	EOF
	echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$pause_image\"], \"Layers\": [\"layer.tar\"]}]" >"$dir/manifest.json"
	tar -C "$dir" -cf "$1" manifest.json config.json layer.tar
}

import_image() {
	local tree=$work/tree program
	rm -rf "$tree"
	cp -R "$here/rootfs" "$tree"
	mkdir -p "$tree/usr/local/bin"
	ln "$work/kube" "$tree/usr/local/bin/kube"
	for program in "${programs[@]}"; do
		ln -s kube "$tree/usr/local/bin/$program"
	done
	for program in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		sed "s/COMPONENT/$program/" "$here/control-plane.yaml" >"$tree/etc/settle/patches/$program.yaml"
	done
	cp "$work/version" "$tree/kind/version"
	pack_pause_image "$tree/etc/settle/pause.tar"

	cp "$work/debian.tar" "$work/node.tar"
	# Docker refuses an archive that lists a path twice, so the folders are left implied.
	(cd "$tree" && find . ! -type d | tar --owner=0 --group=0 -rf "$work/node.tar" -T -)
	[[ $engine == podman && $tag != */* ]] && tag=localhost/$tag
	"$engine" import \
		--change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
		--change 'ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/sbin/boot"]' \
		"$work/node.tar" "$tag" >/dev/null
	rm "$work/node.tar"
}

tag=settle-node:latest
work=
while (($#)); do
	case $1 in
	--tag) tag=${2:?--tag needs a name} ;;
	--work) work=${2:?--work needs a folder} ;;
	-h | --help) usage && exit 0 ;;
	*) usage >&2 && exit 2 ;;
	esac
	shift 2
done

engine=$(choose_engine)
check_tools
if [[ -z $work ]]; then
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
fi
mkdir -p "$work"
work=$(cd "$work" && pwd)

step "Installing Debian's packages"
build_debian
step "Compiling Kubernetes"
build_binaries
step "Importing the image"
import_image
step "Built $tag in $engine"
