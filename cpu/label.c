/* Labelling on runs from a bit mask. label.h has the terms, and each step has a file. */
#include "cpu/label.h"

enum {
  LEAST_BAND_PIXELS = 1 << 16,
  HAND_OVER_NANOSECONDS = 3000, /* A shorter step stays on the calling thread. */
  LANE_NANOSECONDS = 50000,     /* The least work for which a thread is woken. */
};

typedef struct {
  Labelling *labelling;
  BandFunc func;
} BandJob;

int label_lanes(int64_t nanoseconds) {
  return cuv_lanes_for(nanoseconds, LANE_NANOSECONDS);
}

static void run_band(void *data, int task, int lane) {
  const BandJob *job = data;
  job->func(job->labelling, &job->labelling->bands[task]);
}

/* All lanes work on all but the shortest steps: one that sat a step out would fall asleep, and
 * waking it takes longer than a step does on a small frame. */
void label_each_band(Labelling *self, int64_t nanoseconds, BandFunc func) {
  int lanes = nanoseconds > HAND_OVER_NANOSECONDS ? self->n_bands : 1;
  cuv_parallel_for(self->n_bands, lanes, run_band, &(BandJob){self, func});
}

/* One thread joins all the seams, so there is just one band for each lane. */
static gboolean cut_bands(Labelling *self) {
  const CuvPlane *samples = &self->job->samples;
  int lanes = cuv_lanes_for(cuv_plane_pixels(samples), LEAST_BAND_PIXELS);
  self->n_bands = MIN(lanes, samples->height);
  if (!LABEL_RESERVE(self, bands, self->n_bands))
    return FALSE;
  for (int64_t i = 0; i < self->n_bands; i++)
    self->bands[i] = (Band){.top = i * samples->height / self->n_bands,
                            .bottom = (i + 1) * samples->height / self->n_bands};
  return TRUE;
}

static gboolean find_regions(CuvWorker *worker, const CuvLabelJob *job, CuvLabelFindings *findings,
                             GError **error) {
  Labelling self = {worker, job, error};
  if (!cut_bands(&self) || !label_make_mask(&self) || !label_connect(&self) || !label_list(&self) ||
      !label_measure(&self) || (job->contours && !label_trace(&self)))
    return FALSE;
  if (job->output != CUV_LABEL_OUTPUT_NONE)
    label_paint(&self);
  *findings =
      (CuvLabelFindings){self.totals, self.sums, self.shapes, self.contour_ends, self.points};
  return TRUE;
}

const struct CuvLabelSteps CUV_CPU_SYMBOL(label) = {find_regions};
