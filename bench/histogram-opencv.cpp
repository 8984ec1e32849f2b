#include "bench/histogram.h"
#include "bench/opencv-peer.hpp"

static gboolean measure(const BenchCall *call, GError **) {
  static cv::Mat bins;
  cv::Mat in = bench_mat(call->in);
  const int channel = 0;
  const float range[] = {0, static_cast<float>(bench_histogram_range_end(call))};
  const float *ranges[] = {range};
  cv::calcHist(&in, 1, &channel, cv::noArray(), bins, 1, &call->option, ranges);
  cv::Scalar mean, deviation;
  cv::meanStdDev(in, mean, deviation);
  double min, max;
  cv::Point min_at, max_at;
  cv::minMaxLoc(in, &min, &max, &min_at, &max_at);
  return TRUE;
}

const BenchPeer bench_histogram_opencv = {"OpenCV", measure};
