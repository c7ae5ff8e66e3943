#!/bin/sh
# Runs a command. With SETTLE_E2E_NETWORK=private it gets a network namespace of its own, which keeps
# Podman's bridge and rules off the host, and the cluster's packets in.
[ "$SETTLE_E2E_NETWORK" = private ] || exec "$@"
exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
