/* Vectors turn a run of pixels into bin numbers, which each thread counts in its own histograms. */
#include "cpu/bilateral.h"
#include "ops/threads.h"

#include <stdlib.h>
#include <string.h>

enum {
  RUN = 1024,
  /* Neighbours count in different copies, so that equal differences do not wait for each other. */
  COPIES = 4,
  TASK_DIFFERENCES = 1 << 14,
  LANE_DIFFERENCES = 1 << 16,
};

typedef struct {
  uint32_t counts[CUV_NOISE_BINS][COPIES];
} Histogram;

typedef struct {
  const CuvNoiseEstimate *estimate;
  uint32_t window;
  Histogram *histograms; /* One for each lane. */
} Job;

CUV_SPECIALISED void count_run(const uint8_t *pixels, int length, int step, bool big_endian,
                               uint32_t window, Histogram *histogram) {
  uint32_t bins[RUN];
  for (int x = 0; x < length; x++) {
    int32_t left = bilateral_sample(pixels, x, step, step == 2, big_endian);
    int32_t right = bilateral_sample(pixels, x + 1, step, step == 2, big_endian);
    bins[x] = cuv_noise_bin(window, abs(right - left)) * COPIES + x % COPIES;
  }
  uint32_t *counts = (uint32_t *)histogram->counts;
  for (int x = 0; x < length; x++)
    counts[bins[x]]++;
}

static void count_task(void *data, int task, int lane) {
  const Job *job = data;
  const CuvPlane *rows = &job->estimate->rows;
  Histogram *histogram = &job->histograms[lane];
  int64_t in_row = rows->width - 1, next = (int64_t)task * TASK_DIFFERENCES;
  int64_t end = MIN(next + TASK_DIFFERENCES, cuv_noise_differences(job->estimate));
  while (next < end) {
    int64_t x = next % in_row;
    int length = MIN(MIN(in_row - x, end - next), RUN);
    const uint8_t *pixels =
        cuv_plane_row(rows, next / in_row) + x * rows->pixel_bytes + job->estimate->byte;
    if (rows->pixel_bytes == 1)
      count_run(pixels, length, 1, false, job->window, histogram);
    else if (rows->pixel_bytes == 2)
      count_run(pixels, length, 2, rows->big_endian, job->window, histogram);
    else if (rows->pixel_bytes == 3)
      count_run(pixels, length, 3, false, job->window, histogram);
    else
      count_run(pixels, length, 4, false, job->window, histogram);
    next += length;
  }
}

/* The least difference in the bin that holds the median. */
static uint32_t count_and_find(Job *job, int lanes) {
  memset(job->histograms, 0, lanes * sizeof(Histogram));
  cuv_parallel_for(cuv_divide_up(cuv_noise_differences(job->estimate), TASK_DIFFERENCES), lanes,
                   count_task, job);
  uint32_t total = 0;
  for (uint32_t bin = 0;; bin++) {
    for (int lane = 0; lane < lanes; lane++)
      for (int copy = 0; copy < COPIES; copy++)
        total += job->histograms[lane].counts[bin][copy];
    if (total > cuv_noise_rank(job->estimate))
      return cuv_noise_bin_start(job->window, bin);
  }
}

gboolean CUV_CPU_SYMBOL(estimate_noise)(CuvWorker *worker, const CuvNoiseEstimate *estimate,
                                        GError **error) {
  int lanes = cuv_lanes_for(cuv_noise_differences(estimate), LANE_DIFFERENCES);
  Job job = {estimate, .histograms = cuv_worker_scratch(worker, "bilateral.noise", CUV_SIDE_DEVICE,
                                                        lanes * sizeof(Histogram), error)};
  if (!job.histograms)
    return FALSE;
  do {
    job.window = cuv_noise_window(*estimate->median);
    *estimate->median = count_and_find(&job, lanes);
  } while (!cuv_noise_is_exact(job.window, *estimate->median));
  return TRUE;
}
