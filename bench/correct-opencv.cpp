/* The formula in floating point, as a gain and an offset for each pixel. It repairs no defects. */
#include "bench/correct.h"
#include "bench/opencv-peer.hpp"

static cv::Mat gain, offset, scaled;

static gboolean calibrate(const BenchCall *call, GError **) {
  gain.create(call->in.height, call->in.width, CV_32F);
  offset.create(gain.size(), CV_32F);
  cv::randu(gain, 0.9, 1.1);
  cv::randu(offset, -10, 10);
  return TRUE;
}

static gboolean correct(const BenchCall *call, GError **) {
  cv::Mat out = bench_mat(call->out);
  bench_mat(call->in).convertTo(scaled, CV_32F);
  cv::multiply(scaled, gain, scaled);
  cv::add(scaled, offset, scaled);
  scaled.convertTo(out, out.type());
  return TRUE;
}

const BenchPeer bench_correct_opencv = {"OpenCV", correct, calibrate};
