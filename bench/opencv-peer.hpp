/* What OpenCV peers share. */
#pragma once

#include "bench/peer.h"

#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

/* A view of one plane. Two-byte pixels are 16-bit samples, except NV12's chroma pairs. */
cv::Mat bench_mat(const CuvImage &image, int plane = 0);
