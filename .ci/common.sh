#!/usr/bin/env bash
# shellcheck disable=SC2034 # The steps use these variables.
# What the steps share.
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}
export CUV_TEST_DATA=${CUV_TEST_DATA:-$PWD/../shared/data}
# Builds with the same compiler share most of their objects.
export CCACHE_NOHASHDIR=1
scripts/install-packages ccache

# Any other skip means that a tool is missing, which is a failure.
may_skip='[Nn]o NVIDIA driver|lacks the instruction set|CUV_TEST_BRIEF|^This (GStreamer|machine|build)'
[[ -d $CUV_TEST_DATA ]] || may_skip+='|CUV_TEST_DATA'

# conda_environment NAME PACKAGE... makes $cache/cudavision-NAME from conda-forge, once.
conda_environment() {
  local folder=$cache/cudavision-$1
  shift
  if ! cmp -s "$folder/requested" <<<"$*"; then
    micromamba create -qy -p "$folder" --override-channels -c conda-forge "$@"
    echo "$*" >"$folder/requested"
  fi
}

# The oldest toolkit that we support, in $cuda_12.
install_cuda_12() {
  conda_environment cuda-12 cuda-version=12.0 cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev \
    cuda-cudart-static
  cuda_12=$cache/cudavision-cuda-12
}

# use_build NAME MESON_OPTION... chooses the build for scripts/setup and the tests.
use_build() {
  export CUV_BUILD=$PWD/build-ci/$1 CUV_MESON_OPTIONS="-Dwerror=true ${*:2}"
  export GST_REGISTRY=$CUV_BUILD/registry.bin NINJA_STATUS='[%f/%t] '
}

# The benchmark's peers are there so that their code is built and checked too.
use_main_build() {
  scripts/install-packages libopencv-imgproc-dev
  local npp=
  if [[ ! -e /usr/local/cuda/include/npp.h ]]; then
    conda_environment npp cuda-version=13.0 libnpp-dev
    npp=$cache/cudavision-npp/targets/x86_64-linux
  fi
  use_build main -Dcuda=enabled -Dstock-cuda=enabled -Dmqtt=enabled -Dbench=enabled "-Dnpp-root=$npp"
}

use_build_without_cuda() {
  use_build no-cuda -Dcuda=disabled -Dbench=enabled
}

# The sanitizers of Debian 12's own compilers crash at random on kernels with wide address
# randomisation.
use_clang() {
  scripts/install-packages clang-22 libclang-rt-22-dev lld-22 llvm-22
  export CC='ccache clang-22' CC_LD=lld-22
}

# What the shell tests start or check with, and the fake camera.
install_test_tools() {
  scripts/install-packages mosquitto mosquitto-clients openssl systemd xvfb xdotool python3-gi \
    gir1.2-gstreamer-1.0 python3-numpy libaravis-0.8-0
}

# build TARGET... prints only what is more than progress.
build() {
  scripts/setup "$@" | sed '/^\[[0-9]*\/[0-9]*\] /d'
}

run_suite() {
  tests/run-suite --jobs 3 --may-skip "$may_skip" "$@"
}
