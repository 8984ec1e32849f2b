#include "bench/levels.h"
#include "bench/opencv-peer.hpp"

static int percentile(const cv::Mat &bins, double rank) {
  int sample = 0;
  for (double seen = bins.at<float>(0); seen < rank && sample + 1 < bins.rows;)
    seen += bins.at<float>(++sample);
  return sample;
}

static gboolean show(const BenchCall *call, GError **) {
  static cv::Mat bins, gray;
  cv::Mat in = bench_mat(call->in), out = bench_mat(call->out);
  const int channel = 0, values = 65536;
  const float range[] = {0, values};
  const float *ranges[] = {range};
  cv::calcHist(&in, 1, &channel, cv::noArray(), bins, 1, &values, ranges);
  const double pixels = static_cast<double>(in.total());
  const int lower = percentile(bins, 0.01 * pixels);
  const double gain = 255.0 / std::max(percentile(bins, 0.999 * pixels) - lower, 1);
  in.convertTo(out.channels() == 1 ? out : gray, CV_8U, gain, -lower * gain);
  if (out.channels() != 1)
    cv::cvtColor(gray, out, cv::COLOR_GRAY2RGBA);
  return TRUE;
}

const BenchPeer bench_levels_opencv = {"OpenCV", show};
