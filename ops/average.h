/* Each pixel's mean and variance over a run of grey frames in host memory. */
#pragma once

#include "ops/error.h"
#include "ops/image.h"

/* So many 16-bit samples fit in a 32-bit sum. */
#define CUV_MAX_AVERAGED_FRAMES 65536

typedef struct {
  CuvImage shape;
  guint n_frames;
  guint32 *sums;
  guint64 *squares; /* NULL unless the variance was asked for. */
} CuvAverage;

/* For frames of this one's depth and size, which a file must be able to hold. */
CuvAverage *cuv_average_new(const CuvImage *frame, gboolean with_variance, GError **error);
void cuv_average_free(CuvAverage *average);

/* A frame of another depth or size is an error. */
gboolean cuv_average_add(CuvAverage *average, const CuvImage *frame, GError **error);

/* The means, with halves rounded up. g_free() it. */
CuvImage *cuv_average_image(const CuvAverage *average, GError **error);

/* These take a pixel's place in raster order. The deviation is a sample's, and 0 for one frame. */
double cuv_average_mean(const CuvAverage *average, gsize pixel);
double cuv_average_deviation(const CuvAverage *average, gsize pixel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvAverage, cuv_average_free)
