# shellcheck shell=bash disable=SC2034
# Sourced from the repository's root by the tests that run an engine inside a chroot, at $root.

# The network has only loopback, and mounts and processes end with the test.
if [[ -z ${TAILWISE_TEST_ISOLATED:-} ]]; then
    TAILWISE_TEST_ISOLATED=1 exec unshare --mount --net --pid --fork --kill-child \
        "tests/packaging/${0##*/}" "$@"
fi
ip link set lo up

scratch=$(mktemp -d)
root=$scratch/root
trap 'rm -rf --one-file-system "$scratch"' EXIT

fail() {
    echo "FAILED: $*" >&2
    tail -n 20 "$scratch"/*.log >&2
    exit 1
}

# Usage: prints PATTERN COMMAND...
prints() {
    local pattern=$1
    shift
    "$@" >"$scratch/output.log" 2>&1 && grep -Eq -- "$pattern" "$scratch/output.log"
}

# Usage: expect WHAT PATTERN COMMAND...
expect() {
    prints "${@:2}" || fail "$1"
    echo "ok: $1"
}

# As expect, for what becomes true within 30 s.
await() {
    local deadline=$((SECONDS + 30))
    until prints "${@:2}"; do
        ((SECONDS < deadline)) || fail "$1"
        sleep 0.1
    done
    echo "ok: $1"
}

get() {
    curl --silent --show-error --fail --noproxy '*' "http://127.0.0.1:8080$1"
}

# Usage: start_engine COMMAND...
start_engine() {
    "$@" >"$scratch/engine.log" 2>&1 &
    engine=$!
    until prints ok get /healthz; do
        kill -0 "$engine" || fail "the engine starts"
        sleep 0.1
    done
}

stop_engine() {
    kill "$engine"
    wait "$engine" || fail "the engine stops cleanly"
}
