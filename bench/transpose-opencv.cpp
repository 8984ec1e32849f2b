#include "bench/opencv-peer.hpp"
#include "bench/transpose.h"

static void mirror(const cv::Mat &in, const cv::Mat &out, bool across, bool down) {
  if (across || down)
    cv::flip(in, out, across && down ? -1 : across);
}

/* As cv::rotate does it: a transposition, then a mirror in place. */
static gboolean turn(const BenchCall *call, GError **) {
  const CuvOrientation &orientation = *static_cast<const CuvOrientation *>(call->settings);
  for (int i = 0; i < call->in.n_planes; i++) {
    cv::Mat in = bench_mat(call->in, i), out = bench_mat(call->out, i);
    if (orientation.swap_axes) {
      cv::transpose(in, out);
      mirror(out, out, orientation.mirror_y, orientation.mirror_x);
    } else {
      mirror(in, out, orientation.mirror_x, orientation.mirror_y);
    }
  }
  return TRUE;
}

const BenchPeer bench_transpose_opencv = {"OpenCV", turn};
