#!/usr/bin/env bash
# What must work once the project is installed, in whichever way.
# shellcheck source=tests/support/broker.sh
source "$(dirname "${BASH_SOURCE[0]}")/broker.sh"
example=$root/pipelines/embed

set_up() {
  needs_programs meson cc c++ pkg-config jq
  export GST_REGISTRY=$CUV_BUILD/tests/registry.bin PATH=$PATH:/usr/local/cuda/bin
}

# Sets `flags`, and the plugin's path, from what pkg-config finds in the folder.
use_package_in() {
  export PKG_CONFIG_PATH=$1${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  read -ra flags <<<"$(pkg-config --cflags --libs gst-cudavision gstreamer-app-1.0)"
  GST_PLUGIN_PATH=$(pkg-config --variable=pluginsdir gst-cudavision)
  export GST_PLUGIN_PATH
}

# example_prints PROGRAM ENDING, in which AREA stands for that of the frame's hot spot.
example_prints() {
  timeout 120 "$1" | diff - <(
    for n in {0..9}; do
      echo "frame $n: a region at ($((100 + 20 * n)), 200) peaks at 12000; ${2/AREA/$((5 * n + 5))}"
    done
  )
}
on_the_cpu="no kernel (The frame is not on a GPU: the elements run on the CPU)"

the_example_works() {
  cc -Wall -Wextra -Werror -MD -DNO_KERNEL -o embed "$example.c" "${flags[@]}"
  example_prints ./embed "$on_the_cpu"
}

# the_chain_runs_from FOLDER, which must be where GStreamer finds the plugin.
the_chain_runs_from() {
  [[ $(gst-inspect-1.0 cudavision | sed -n 's/^ *Filename *//p') -ef $1/libgstcudavision.so ]]
  timeout 120 gst-launch-1.0 -q visiontestsrc num-buffers=3 ! cudabilateral ! \
    cudahistogram bit-depth=14 ! cudalabel threshold=9000 ! cudatranspose ! visionreport ! fdsink |
    jq -es 'length == 6 and map(select(.type == "cudalabel").count) == [4, 4, 4]'
}

the_programs_run_from() {
  local prefix=$1
  PATH=$prefix/bin:$PATH
  "$prefix/bin/cudavision-calibrate" --frames 20 --defects sensor.csv \
    'visiontestsrc stuck-pixels=30 objects=0'
  (($(grep -c '^[0-9]' sensor.csv) == 30))

  needs_a_broker
  [[ $(command -v cudavision-mqtt) == "$prefix"/bin/* ]]
  start_broker
  cp "$prefix/share/cudavision/monitor.conf" oven.conf
  echo "broker=(--host 127.0.0.1 --port $port)
    camera+=(! video/x-raw,width=160,height=120,framerate=10/1)" >>oven.conf
  "$prefix/bin/cudavision-monitor" oven.conf &
  eventually is_retained cudavision/oven/alarms/too-hot '.state == "raised"'
  kill $!
  wait $!
  stop_broker
}
