#include "bench/opencv-peer.hpp"

cv::Mat bench_mat(const CuvImage &image, int plane) {
  const CuvPlane &pixels = image.planes[plane];
  int type = plane == 0 && pixels.pixel_bytes == 2 ? CV_16UC1 : CV_8UC(pixels.pixel_bytes);
  return cv::Mat(pixels.height, pixels.width, type, pixels.data, pixels.stride);
}

void bench_opencv_set_threads(int threads) {
  cv::setNumThreads(threads);
}
