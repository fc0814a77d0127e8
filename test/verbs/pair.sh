# Sourced by the tests that run a program's server on side B and its client on side A.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/../harness/common.sh"

# run_pair READY-COMMAND PROGRAM OPTION...
run_pair() {
    local ready=$1 server
    shift
    set -- "$@" -p "$RDL_TEST_PROVIDER"
    echo "$*"
    "$@" -d "$RDL_TEST_DOMAIN_B" &
    server=$!
    until "$ready" >/dev/null 2>&1; do
        kill -0 "$server" || fail "the server ended before it was ready"
        sleep 0.2
    done
    "$@" -d "$RDL_TEST_DOMAIN_A" "$RDL_TEST_DEVICE_IP" || {
        kill -KILL "$server"
        fail "the client failed"
    }
    wait "$server" || fail "the server failed"
}
