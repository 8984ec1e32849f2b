#include "bench/bilateral.h"
#include "bench/opencv-peer.hpp"

static cv::Mat floats, filtered;

static gboolean convert(const BenchCall *call, GError **) {
  bench_mat(call->in).convertTo(floats, CV_32F);
  if (floats.channels() == 4)
    cv::cvtColor(floats, floats, cv::COLOR_RGBA2RGB);
  return TRUE;
}

static gboolean filter(const BenchCall *call, GError **) {
  cv::bilateralFilter(floats, filtered, 2 * call->option + 1, BENCH_BILATERAL_SIGMA_COLOR,
                      MAX(call->option / 2.0, 1), cv::BORDER_REPLICATE);
  return TRUE;
}

const BenchPeer bench_bilateral_opencv = {"OpenCV", filter, convert};
