#!/usr/bin/env bash
# What tests/mqtt and tests/monitor share: a broker of their own on loopback, and TAP.
set -uo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
build=$(realpath "${CUV_BUILD:-$root/build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH=$build/pipelines:$PATH:/usr/sbin
export GST_PLUGIN_PATH=$work/plugins GST_REGISTRY=$build/tests/registry.bin
mkdir "$work/plugins" && ln -s "$build/libgstcudavision.so" "$work/plugins"
# The user's own settings and spools stay out of it.
export XDG_CONFIG_HOME=$work/config

# Gives up only when something is plainly stuck.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || {
      echo "Never came true: $*"
      return 1
    }
    sleep 0.05
  done
}

broker_has_settled() {
  grep -q 'running$' broker.log || ! kill -0 "$broker" 2>/dev/null
}

# start_broker [SETTING...] keeps the port that the test has used before, or finds a free one.
# shellcheck disable=SC2120
start_broker() {
  local had_port=${port:-}
  for _ in {1..20}; do
    port=${had_port:-$((20000 + SRANDOM % 10000))}
    printf '%s\n' "user $(id -un)" "max_queued_messages 0" "persistence_location $PWD/" \
      "listener $port 127.0.0.1" "allow_anonymous true" "$@" >broker.conf
    : >broker.log
    mosquitto -c broker.conf 2>>broker.log 3>&- &
    broker=$!
    eventually broker_has_settled
    ! grep -q 'running$' broker.log || return 0
  done
  cat broker.log
  return 1
}

stop_broker() {
  kill "$broker"
  wait "$broker"
}

access=()
subscribe() {
  mosquitto_sub -h 127.0.0.1 -p "$port" "${access[@]}" -q 1 "$@"
}

# is_retained TOPIC CONDITION, in jq's language.
is_retained() {
  subscribe -t "$1" --retained-only -C 1 -W 1 | jq -es "length == 1 and (.[0] | $2)" &>/dev/null
}

has_nothing_retained() {
  local timed_out=27
  ends_with "$timed_out" subscribe -t "$1" -C 1 -W 1
}

# Runs each test in a folder and a shell of its own, where any failing command ends it.
run_tests() {
  local suite=$1 number=0 status=0
  shift
  for name in "$@"; do
    local title="$((++number)) /$suite/$name"
    if ! command -v cudavision-mqtt mosquitto mosquitto_sub | wc -l | grep -qx 3; then
      echo "ok $title # SKIP It needs libmosquitto, mosquitto and mosquitto-clients"
      continue
    fi
    mkdir "$work/$name"
    (
      set -eE
      trap 'echo "Failed at line $LINENO: $BASH_COMMAND"; tail -n 5 ./*.log' ERR
      trap 'jobs -p | xargs -r kill -KILL 2>/dev/null || true' EXIT
      cd "$work/$name"
      export XDG_STATE_HOME=$PWD/state
      "$name"
    ) >"$work/log" 2>&1
    # shellcheck disable=SC2181 # As a condition, the shell would ignore set -e.
    if (($? == 0)); then
      echo "ok $title"
    else
      echo "not ok $title"
      tail -n 30 "$work/log" | cut -c -400
      status=1
    fi
  done
  echo "1..$number"
  exit "$status"
}

# ends_with STATUS COMMAND...
ends_with() {
  local expected=$1 status=0
  shift
  "$@" || status=$?
  ((status == expected))
}
