#include "bench/label.h"
#include "bench/opencv-peer.hpp"

/* The matrices are kept, so that OpenCV reuses their memory as we do our scratch. It takes 16 bits
 * to a mask in one pass only with compare(), not with threshold(). */
static gboolean label(const BenchCall *call, GError **) {
  static cv::Mat mask, labels, statistics, centroids;
  cv::compare(bench_mat(call->in), call->option, mask, cv::CMP_GE);
  cv::connectedComponentsWithStats(mask, labels, statistics, centroids, 8, CV_32S);
  return TRUE;
}

const BenchPeer bench_label_opencv = {"OpenCV", label};
