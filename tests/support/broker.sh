#!/usr/bin/env bash
# tap.sh, and a broker of the test's own on loopback.
# shellcheck source=tests/support/tap.sh
source "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
export PATH=$PATH:/usr/sbin

# The user's own settings and spools stay out of it.
needs_a_broker() {
  needs_programs cudavision-mqtt mosquitto mosquitto_sub jq
  export XDG_CONFIG_HOME=$PWD/config XDG_STATE_HOME=$PWD/state
}

set_up() {
  use_the_built_plugin
  PATH=$CUV_BUILD/pipelines:$PATH
  needs_a_broker
}

broker_has_settled() {
  grep -q 'running$' broker.log || ! kill -0 "$broker" 2>/dev/null
}

# start_broker [SETTING...] keeps the port that the test has used before, or finds a free one. It
# sets `port`, `broker` to the process, and `to_broker` to the options that reach it.
# shellcheck disable=SC2120
start_broker() {
  local had_port=${port:-}
  for _ in {1..20}; do
    port=${had_port:-$((20000 + SRANDOM % 10000))}
    printf '%s\n' "user $(id -un)" "max_queued_messages 0" "persistence_location $PWD/" \
      "listener $port 127.0.0.1" "allow_anonymous true" "$@" >broker.conf
    to_broker=(--host 127.0.0.1 --port "$port")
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

# A test whose broker wants TLS or a login puts the clients' options here.
access=()
subscribe() {
  mosquitto_sub "${to_broker[@]}" "${access[@]}" -q 1 "$@"
}

# is_retained TOPIC CONDITION, in jq's language.
is_retained() {
  subscribe -t "$1" --retained-only -C 1 -W 1 | jq -es "length == 1 and (.[0] | $2)" &>/dev/null
}

has_nothing_retained() {
  local timed_out=27
  ends_with "$timed_out" subscribe -t "$1" -C 1 -W 1
}

# ends_with STATUS COMMAND...
ends_with() {
  local expected=$1 status=0
  shift
  "$@" || status=$?
  ((status == expected))
}
