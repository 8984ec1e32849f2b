#!/usr/bin/env bash
# shellcheck disable=SC2034 # The recipes use these variables.
# What the recipes share. Each one reads this file, and then runs one launch line.
set -euo pipefail
recipes=$(dirname "$(realpath "$0")")
# shellcheck source=pipelines/files.sh
. "$recipes/files.sh"

# `launch` puts standard output there.
output=(fdsink fd=3 sync=false)
# Ctrl-C lets the frames that are under way reach the end.
launcher=(gst-launch-1.0 --no-position --eos-on-shutdown)

# usage STATUS
usage() {
  print_help
  echo
  echo "SOURCE is one argument: a file's name, or the start of a launch line in quotes, such as"
  echo "'visiontestsrc is-live=true'. docs/recipes.md has lines for cameras."
  exit "$1"
}

# split_line ARRAY TEXT splits the text at each space. gst-launch-1.0 joins its arguments with single
# spaces, so even quoted text comes out the same.
split_line() {
  mapfile -td ' ' "$1" < <(printf %s "$2")
}

# open_source SOURCE sets `source` to the start of a launch line, and `pace` to what makes it
# watchable.
open_source() {
  local starts_with_an_element='^[[:space:]]*[[:alnum:]_-]+([[:space:]!]|$)'
  if [[ ! -e $1 && $1 =~ $starts_with_an_element ]]; then
    split_line source "$1"
    pace=(identity)
    return
  fi
  open_file "$1"
  pace=(clocksync sync-to-first=true)
  [[ $type != image/* ]] || pace=(imagefreeze is-live=true ! "video/x-raw,framerate=2/1")
}

# choose_regions PROPERTY=VALUE... sets `histogram` and `label` to the measuring elements.
choose_regions() {
  [[ " $*" =~ \ (mode|threshold|threshold-max)= ]] || set -- mode=robust "$@"
  histogram=(cudahistogram post-messages=false)
  label=(cudalabel post-messages=false "$@")
}

# Sets `leak`, `fit` and `display` to the parts of a display branch. Nothing before it waits for the
# sink: frames leak, the allocation query stops short, and a cuda* element ends QoS events. Nor does
# the source hear what the sink would like, since typefind passes no caps query on.
open_display() {
  [[ -n ${CUV_VIDEO_SINK:-}${DISPLAY:-}${WAYLAND_DISPLAY:-} ]] ||
    fail "there is no display. Name a sink in CUV_VIDEO_SINK, or use pipelines/log"
  local sink=()
  split_line sink "${CUV_VIDEO_SINK:-autovideosink sync=false}"
  fit=(typefind ! videoscale)
  display=(videoconvert ! "${sink[@]}")
  leak=(identity drop-allocation=true ! queue leaky=downstream max-size-buffers=1 max-size-bytes=0
    max-size-time=0)
  # A still has no end for Ctrl-C to wait for.
  launcher=(gst-launch-1.0 --no-position)
  # The results would only flood a terminal.
  [[ ! -t 1 ]] || exec >/dev/null
}

# Becomes gst-launch-1.0, so that signals reach it. Its own remarks go to standard error.
launch() {
  local plugin=${CUV_BUILD:-$recipes/../build}/libgstcudavision.so options=()
  [[ ! -e $plugin ]] || options=(--gst-plugin-load="$plugin")
  # fdsink rewinds a file, and would overwrite what an earlier command wrote there.
  dd if=/dev/null oflag=append conv=notrunc status=none
  exec "${launcher[@]}" "${options[@]}" -- "$@" 3>&1 >&2
}

[[ ${1:-} != -h && ${1:-} != --help ]] || usage 0
(($#)) || usage 2 >&2
