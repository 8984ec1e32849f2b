#!/usr/bin/env bash
# shellcheck disable=SC2034 # The caller uses these variables.
# What the demo and the recipes share: help, failing, and reading video and image files exactly.

# Prints the comment at the top of the running script.
print_help() {
  sed -n '1d;/^# shellcheck/d;/^#/!q;s/^# \?//p' "$0"
}

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# check_tiff NAME FILE
check_tiff() {
  local layout
  layout=$(tiffinfo "$2") || fail "'$1' cannot be checked: TIFF needs tiffinfo, from libtiff-tools"
  if grep -Eq '^  (Tile Width|Sample Format: [^u]|Photometric.*: min-is-white)' <<<"$layout" ||
    ! grep -Eq '^  Bits/Sample: (8|16)$' <<<"$layout"; then
    fail "GStreamer's TIFF decoder would alter '$1': save it in strips of 8 or 16 unsigned bits," \
      "with black as 0"
  fi
  (($(grep -c '^TIFF Directory' <<<"$layout") == 1)) ||
    fail "GStreamer reads only the first page of '$1': split it with tiffsplit"
}

# open_file FILE sets `source` to the start of a launch line, and `type` to the file's media type.
# It fails if GStreamer's decoder would alter the samples. The file is read through a descriptor,
# so that its name is never parsed.
open_file() {
  [[ -f $1 && -r $1 && -s $1 ]] || fail "'$1' is not a file that can be read, or is empty"
  local descriptor
  exec {descriptor}<"$1"
  local file=/dev/fd/$descriptor
  type=$(gst-typefind-1.0 "$file" 2>&1) || fail "gst-typefind-1.0 failed on '$1':"$'\n'"$type"
  # GStreamer's warnings may come first.
  type=${type#*"$file - "}
  source=(filesrc location="$file" ! decodebin)
  case $type in
  image/tiff*)
    check_tiff "$1" "$file"
    # TIFF has no parser, so its decoder must get the file in one piece.
    source=(multifilesrc location="$file" num-buffers=1 "caps=image/tiff,framerate=1/1" !
      avdec_tiff)
    ;;
  image/x-portable*) fail "GStreamer's PNM decoder alters 16-bit samples: convert '$1' to PNG" ;;
  image/png*)
    # These two bytes are the bit depth and the colour type.
    [[ $(od -An -j24 -N2 -tx1 "$file") != " 10 0"[246] ]] ||
      fail "GStreamer's PNG decoder alters 16-bit colour and alpha: save '$1' as plain grey"
    ;;
  esac
}
