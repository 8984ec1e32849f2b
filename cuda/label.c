/* Launches the label kernels, in order. label.h has the terms, and label-plan.c the sizes. */
#include "ops/label.h"
#include "cuda/label-plan.h"

CUV_DECLARE_FATBIN(label_contour);
CUV_DECLARE_FATBIN(label_list);
CUV_DECLARE_FATBIN(label_mask);
CUV_DECLARE_FATBIN(label_measure);
CUV_DECLARE_FATBIN(label_paint);
CUV_DECLARE_FATBIN(label_seams);
CUV_DECLARE_FATBIN(label_tiles);

enum {
  WARP_THREADS = 32,
  /* Threads on each SM, for a list whose items are copied or added, or walked along. */
  LIGHT_WORK = 256,
  HEAVY_WORK = 1024,
};

typedef struct {
  CuvWorker *worker;
  CuvLabelPlan plan;
  CuvFlag awaited;
  GError **error;
} Labelling;

static CuvLaunch in_blocks(const void *fatbin, const char *kernel, int64_t blocks, int threads) {
  return (CuvLaunch){fatbin, kernel, blocks, threads, .starts_early = TRUE};
}

static CuvLaunch for_each(const void *fatbin, const char *kernel, int64_t threads) {
  return in_blocks(fatbin, kernel, cuv_divide_up(threads, CUV_LABEL_THREADS), CUV_LABEL_THREADS);
}

/* For a list whose length only the GPU knows: a thread for each word, up to a full GPU. */
static CuvLaunch for_list(const Labelling *self, const void *fatbin, const char *kernel,
                          int per_sm) {
  return for_each(
      fatbin, kernel,
      MIN(self->plan.n_words, (int64_t)cuv_cuda_limits(self->worker)->sm_count * per_sm));
}

/* With `run_bytes` of shared memory for each run that a tile can have. */
static CuvLaunch for_tiles(const Labelling *self, const void *fatbin, const char *kernel,
                           int run_bytes) {
  CuvLaunch tiles = in_blocks(fatbin, kernel, self->plan.n_tiles, CUV_LABEL_THREADS);
  tiles.shared_bytes = run_bytes << (self->plan.tile_shift + self->plan.slot_shift);
  return tiles;
}

static CuvLaunch for_bands(const Labelling *self, const char *kernel) {
  return in_blocks(cuv_fatbin_label_list, kernel, self->plan.n_bands, CUV_LABEL_BAND_THREADS);
}

static gboolean launch(Labelling *self, CuvLaunch kernel) {
  return cuv_cuda_launch(self->worker, &kernel, &self->plan, self->error);
}

/* The next wait_for_kernel() is for this kernel. */
static gboolean launch_awaited(Labelling *self, CuvLaunch kernel) {
  if (!cuv_cuda_flag_prepare(self->worker, &self->awaited, self->error))
    return FALSE;
  self->plan.flag = self->awaited;
  gboolean launched = launch(self, kernel);
  self->plan.flag = (CuvFlag){NULL};
  return launched;
}

static gboolean wait_for_kernel(Labelling *self) {
  return cuv_cuda_flag_wait(self->worker, self->awaited, self->error);
}

static uint32_t count_listed(const Labelling *self) {
  return MIN(self->plan.host_totals->count, self->plan.job.max_listed);
}

static int window_bytes(const CuvLabelMorph *morph) {
  return 2 * (int)sizeof(uint32_t) * cuv_label_window_room(morph);
}

static CuvLaunch for_patches(const CuvLabelMorph *morph) {
  int threads =
      MIN(cuv_round_up(cuv_label_window_words(morph), WARP_THREADS), CUV_LABEL_MORPH_THREADS);
  CuvLaunch patches =
      in_blocks(cuv_fatbin_label_mask, "label_morph", cuv_label_count_patches(morph), threads);
  patches.shared_bytes = window_bytes(morph);
  return patches;
}

static gboolean open_and_close(Labelling *self) {
  CuvLabelPlan *plan = &self->plan;
  do {
    if (!cuv_label_plan_next_morph(self->worker, plan, self->error) ||
        !launch(self, for_patches(&plan->morph)))
      return FALSE;
  } while (plan->morph.out.words != plan->mask);
  return TRUE;
}

static gboolean find_pieces(Labelling *self) {
  CuvLaunch tiles = for_tiles(self, cuv_fatbin_label_tiles, "label_tiles", CUV_LABEL_RUN_BYTES);
  if (self->plan.job.equal)
    return launch(self, for_each(cuv_fatbin_label_mask, "label_compare", self->plan.n_words)) &&
           launch(self, tiles);
  if (self->plan.job.morphology.n_passes == 0)
    return launch(self, tiles);
  if (!cuv_label_plan_morph_in_tiles(&self->plan))
    return open_and_close(self) && launch(self, tiles);
  tiles.kernel = "label_morph_tiles";
  tiles.shared_bytes = MAX(tiles.shared_bytes, window_bytes(&self->plan.morph));
  return launch(self, tiles);
}

static gboolean join_pieces(Labelling *self) {
  int64_t seam_threads = (int64_t)self->plan.n_tiles * cuv_label_seam_threads_per_tile(&self->plan);
  if (self->plan.is_small)
    return launch(self, in_blocks(cuv_fatbin_label_seams, "label_seams_and_merge",
                                  cuv_divide_up(seam_threads, CUV_LABEL_MERGE_THREADS),
                                  CUV_LABEL_MERGE_THREADS));
  return launch(self, for_each(cuv_fatbin_label_seams, "label_seams", seam_threads)) &&
         launch(self, for_list(self, cuv_fatbin_label_seams, "label_merge", LIGHT_WORK));
}

/* The kernel has cleared only the tallies that it had room for. */
static gboolean fit_list(Labelling *self) {
  CuvLabelPlan *plan = &self->plan;
  CuvDevice *device = self->worker->device;
  plan->most_listed = MAX(count_listed(self), 1);
  return plan->most_listed <= plan->n_tallies ||
         (cuv_label_reserve_list(self->worker, plan, plan->most_listed, self->error) &&
          device->class->clear(device, self->worker->queue, plan->tallies,
                               plan->n_tallies * sizeof(CuvTally), self->error));
}

/* If the list may outgrow its room, this waits for its length. */
static gboolean list_regions(Labelling *self) {
  uint32_t room = MIN(self->plan.job.max_listed, CUV_LABEL_RESERVED_LIST);
  if (!cuv_label_reserve_list(self->worker, &self->plan, room, self->error))
    return FALSE;
  if (cuv_label_list_is_short(&self->plan))
    return launch(self, for_bands(self, "label_choose"));
  CuvLaunch place = for_bands(self, "label_place");
  place.blocks++; /* For the totals. */
  if (!launch(self, for_bands(self, "label_sort_bands")))
    return FALSE;
  if (self->plan.most_listed <= room)
    return launch(self, place);
  return launch_awaited(self, place) && wait_for_kernel(self) && fit_list(self);
}

static gboolean trace_contours(Labelling *self) {
  const void *fatbin = cuv_fatbin_label_contour;
  if (!launch(self, for_each(fatbin, "label_find_stops", self->plan.n_words)) ||
      !launch(self, for_list(self, fatbin, "label_link_stops", HEAVY_WORK)) ||
      !launch_awaited(self, for_list(self, fatbin, "label_rank_stops", HEAVY_WORK)) ||
      !wait_for_kernel(self))
    return FALSE;
  uint32_t n_listed = count_listed(self);
  uint64_t n_points = n_listed ? self->plan.outlines.host_ends[n_listed - 1] : 0;
  return cuv_label_reserve_points(self->worker, &self->plan, n_points, self->error) &&
         launch(self, for_list(self, fatbin, "label_write_points", HEAVY_WORK)) &&
         launch_awaited(self, for_list(self, fatbin, "label_send_points", LIGHT_WORK));
}

/* `sender` is a kernel that sends the list. Contours come after it. */
static gboolean send_findings(Labelling *self, CuvLaunch sender) {
  int records = MIN(self->plan.most_listed, CUV_LABEL_SENT_TOGETHER);
  int record_bytes = MAX(sizeof(CuvRegionSums), sizeof(CuvShapeSums));
  sender.shared_bytes = MAX(sender.shared_bytes, records * record_bytes);
  if (self->plan.job.contours)
    return launch(self, sender) && trace_contours(self);
  return launch_awaited(self, sender);
}

/* Ends with the awaited kernel that completes the findings. */
static gboolean measure_regions(Labelling *self) {
  const CuvLabelPlan *plan = &self->plan;
  const void *fatbin = cuv_fatbin_label_measure;
  const char *kernel = cuv_label_has_extras(&plan->job) ? "label_measure_extras" : "label_measure";
  CuvLaunch measure = for_tiles(self, fatbin, kernel, sizeof(uint32_t));
  /* One more block orders a short list. */
  measure.blocks++;
  measure.shared_bytes = MAX(measure.shared_bytes, (int)sizeof(CuvShortlist));
  if (plan->measure_sends)
    return send_findings(self, measure);
  return launch(self, measure) &&
         send_findings(self, for_each(fatbin, "label_send_regions", plan->most_listed));
}

static gboolean paint(Labelling *self) {
  const CuvLabelJob *job = &self->plan.job;
  if (job->output == CUV_LABEL_OUTPUT_NONE)
    return TRUE;
  const char *kernel = job->out.pixel_bytes == 1 ? "label_paint_mask" : "label_paint_labels";
  int64_t stretches = cuv_divide_up(job->out.width, CUV_LABEL_SURROUND_STRETCH) * job->out.height;
  return launch(self, for_tiles(self, cuv_fatbin_label_paint, kernel, sizeof(uint32_t))) &&
         (cuv_plane_pixels(&job->out) == cuv_plane_pixels(&job->samples) ||
          launch(self, for_each(cuv_fatbin_label_paint, "label_paint_surround",
                                WARP_THREADS * stretches)));
}

static gboolean find(CuvWorker *worker, const CuvLabelJob *job, CuvLabelFindings *findings,
                     GError **error) {
  Labelling self = {.worker = worker, .error = error};
  const CuvLabelPlan *plan = &self.plan;
  if (!cuv_label_plan(worker, job, &self.plan, error) || !find_pieces(&self) ||
      !join_pieces(&self) || !list_regions(&self) || !measure_regions(&self) || !paint(&self) ||
      !wait_for_kernel(&self)) {
    /* The kernels that did not run would have cleared the counters. */
    cuv_worker_drop_scratch(worker);
    return FALSE;
  }
  *findings = (CuvLabelFindings){*plan->host_totals, plan->host_regions, plan->host_shapes,
                                 plan->outlines.host_ends, plan->outlines.host_points};
  return TRUE;
}

const struct CuvLabelSteps cuv_cuda_label = {find};
