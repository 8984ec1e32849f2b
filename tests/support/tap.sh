#!/usr/bin/env bash
# Runs shell functions as tests, and prints TAP. It takes run-suite's -l, and -r or -p with a path.
set -uo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export CUV_BUILD
CUV_BUILD=$(realpath "${CUV_BUILD:-$root/build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tap_option=${1:-} tap_selection=${2:-/} tap_number=0 tap_status=0

# Runs before each test. A suite may define its own.
set_up() { :; }

skip() {
  echo "$*" >"$work/skipped"
  exit 0
}

needs_programs() {
  for program in "$@"; do
    command -v "$program" || skip "There is no $program here"
  done
}

needs_elements() {
  for element in "$@"; do
    gst-inspect-1.0 --exists "$element" || skip "GStreamer has no $element here"
  done
}

# GStreamer would search the whole build folder.
use_the_built_plugin() {
  mkdir -p "$work/plugins" && ln -sf "$CUV_BUILD/libgstcudavision.so" "$work/plugins"
  export GST_PLUGIN_PATH=$work/plugins GST_REGISTRY=$CUV_BUILD/tests/registry.bin
}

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

# has_size FILE LEAST-BYTES
has_size() {
  [[ -e $1 ]] && (($(stat -c %s "$1") >= $2))
}

# start_screen WIDTHxHEIGHT gives the test a display of its own, and sets `screen` to its process.
start_screen() {
  needs_programs Xvfb xdotool
  Xvfb -displayfd 3 -noreset -nolisten tcp -screen 0 "$1x24" 3>display &
  screen=$!
  eventually test -s display
  DISPLAY=:$(<display)
  export DISPLAY
}

stop_screen() {
  kill "$screen"
  wait "$screen"
}

# is_refused PATTERN COMMAND... expects a failure that says so.
is_refused() {
  if "${@:2}" 2>refusal.log; then return 1; fi
  grep -e "$1" refusal.log
}

# run_test PATH FUNCTION runs it in a folder and a shell of its own, which any failure ends.
run_test() {
  # Scripts have no kernels of their own for compute-sanitizer, which runs the brief suite.
  [[ ${CUV_TEST_BRIEF:-} != 1 ]] || return 0
  [[ $tap_option != -l ]] || echo "$1"
  [[ $tap_option != -l && $1 == "$tap_selection"* ]] || return 0
  local title="$((++tap_number)) $1"
  mkdir "$work/$tap_number"
  rm -f "$work/skipped"
  (
    set -eE
    trap 'echo "Failed at line $LINENO: $BASH_COMMAND" >&2' ERR
    trap 'jobs -p | xargs -r kill -KILL 2>/dev/null || true' EXIT
    cd "$work/$tap_number"
    set_up
    "${@:2}"
  ) >"$work/log" 2>&1
  # shellcheck disable=SC2181 # As a condition, the shell would ignore set -e.
  if (($? != 0)); then
    echo "not ok $title"
    find "$work/$tap_number" -maxdepth 1 -name '*.log' -exec tail -v -n 5 {} + | cut -c -400
    tail -n 30 "$work/log" | cut -c -400
    tap_status=1
  elif [[ -e $work/skipped ]]; then
    echo "ok $title # SKIP $(<"$work/skipped")"
  else
    echo "ok $title"
  fi
}

# The plugin is asked, since a driver may have no GPU. One that it cannot use is not missing.
has_no_gpu() {
  [[ -e $work/probe.log ]] || (
    use_the_built_plugin
    gst-launch-1.0 visiontestsrc num-buffers=1 ! cudatranspose ! fakesink
  ) >"$work/probe.log" 2>&1
  grep -q "Running on the CPU" "$work/probe.log"
}

# Sets `backend` for the test. Programs choose by themselves, so the CPU's tests hide the GPU.
on_backend() {
  # shellcheck disable=SC2034
  backend=$1
  if [[ $1 == cpu ]]; then
    export CUDA_VISIBLE_DEVICES=
  elif [[ ${CUV_REQUIRE_GPU:-} != 1 ]] && has_no_gpu; then
    skip "This machine has no GPU"
  fi
  "$2"
}

# run_on_each_backend SUITE FUNCTION...
run_on_each_backend() {
  local backend name
  for backend in cpu cuda; do
    for name in "${@:2}"; do
      run_test "/$backend/$1/$name" on_backend "$backend" "$name"
    done
  done
}

# run_once SUITE FUNCTION...
run_once() {
  for name in "${@:2}"; do
    run_test "/$1/$name" on_backend cpu "$name"
  done
}

finish_tests() {
  echo "1..$tap_number"
  exit "$tap_status"
}
