/* Averages what a file or a camera gives. Nothing converts the frames on the way. */
#pragma once

#include "ops/average.h"

typedef struct {
  int n_frames; /* 0 for all of a file, or up to 100 from a pipeline. */
  gboolean allows_8_bits;
} RecordingOptions;

/* `source` is a file's name or the start of a launch line. The average has variances. */
CuvAverage *recording_average(const char *source, const RecordingOptions *options, GError **error);
