#include "ops/label.h"
#include "cuda/label-plan.h"

CUV_DECLARE_FATBIN(label_contour);
CUV_DECLARE_FATBIN(label_list);
CUV_DECLARE_FATBIN(label_mask);
CUV_DECLARE_FATBIN(label_measure);
CUV_DECLARE_FATBIN(label_paint);
CUV_DECLARE_FATBIN(label_seams);
CUV_DECLARE_FATBIN(label_tiles);

typedef struct {
  CuvWorker *worker;
  CuvLabelPlan plan;
  CuvFlag awaited;
  GError **error;
} Run;

static CuvLaunch for_each(const void *fatbin, const char *kernel, int64_t threads) {
  return (CuvLaunch){fatbin, kernel, cuv_divide_up(threads, CUV_LABEL_THREADS), CUV_LABEL_THREADS,
                     .starts_early = TRUE};
}

/* For a list whose length only the GPU knows: a thread for each word, up to a full GPU. */
static CuvLaunch for_list(const Run *run, const void *fatbin, const char *kernel, int per_sm) {
  return for_each(fatbin, kernel,
                  MIN(run->plan.n_words, (int64_t)cuv_cuda_limits(run->worker)->sm_count * per_sm));
}

/* With `run_bytes` of shared memory for each run that a tile can have. */
static CuvLaunch for_tiles(const Run *run, const void *fatbin, const char *kernel, int run_bytes) {
  return (CuvLaunch){fatbin,
                     kernel,
                     run->plan.n_tiles,
                     CUV_LABEL_THREADS,
                     run_bytes << (run->plan.tile_shift + run->plan.slot_shift),
                     .starts_early = TRUE};
}

static CuvLaunch for_bands(const Run *run, const char *kernel) {
  return (CuvLaunch){cuv_fatbin_label_list, kernel, run->plan.n_bands, CUV_LABEL_BAND_THREADS,
                     .starts_early = TRUE};
}

static gboolean launch(Run *run, CuvLaunch kernel) {
  return cuv_cuda_launch(run->worker, &kernel, &run->plan, run->error);
}

/* The next wait_for_kernel() is for this kernel. */
static gboolean launch_awaited(Run *run, CuvLaunch kernel) {
  if (!cuv_cuda_flag_prepare(run->worker, &run->awaited, run->error))
    return FALSE;
  run->plan.flag = run->awaited;
  gboolean launched = launch(run, kernel);
  run->plan.flag = (CuvFlag){NULL};
  return launched;
}

static gboolean wait_for_kernel(Run *run) {
  return cuv_cuda_flag_wait(run->worker, run->awaited, run->error);
}

static uint32_t count_listed(const Run *run) {
  return MIN(run->plan.host_totals->count, run->plan.job.max_listed);
}

static int window_bytes(const Run *run) {
  return 2 * (int)sizeof(uint32_t) * cuv_label_window_room(&run->plan.morph);
}

static gboolean open_and_close(Run *run) {
  const CuvLabelMorph *morph = &run->plan.morph;
  do {
    if (!cuv_label_plan_next_morph(run->worker, &run->plan, run->error))
      return FALSE;
    int words = morph->window_columns * morph->window_rows;
    if (!launch(run,
                (CuvLaunch){cuv_fatbin_label_mask, "label_morph", cuv_label_count_patches(morph),
                            MIN(cuv_round_up(words, 32), CUV_LABEL_MORPH_THREADS),
                            window_bytes(run), .starts_early = TRUE}))
      return FALSE;
  } while (morph->out.words != run->plan.mask);
  return TRUE;
}

static gboolean find_pieces(Run *run) {
  CuvLaunch tiles = for_tiles(run, cuv_fatbin_label_tiles, "label_tiles", CUV_LABEL_RUN_BYTES);
  if (run->plan.job.equal)
    return launch(run, for_each(cuv_fatbin_label_mask, "label_compare", run->plan.n_words)) &&
           launch(run, tiles);
  if (run->plan.job.morphology.n_passes == 0)
    return launch(run, tiles);
  if (!cuv_label_plan_morph_in_tiles(&run->plan))
    return open_and_close(run) && launch(run, tiles);
  tiles.kernel = "label_morph_tiles";
  tiles.shared_bytes = MAX(tiles.shared_bytes, window_bytes(run));
  return launch(run, tiles);
}

static gboolean join_pieces(Run *run) {
  int64_t seam_threads = (int64_t)run->plan.n_tiles * cuv_label_seam_threads_per_tile(&run->plan);
  if (run->plan.is_small)
    return launch(run, (CuvLaunch){cuv_fatbin_label_seams, "label_seams_and_merge",
                                   cuv_divide_up(seam_threads, CUV_LABEL_MERGE_THREADS),
                                   CUV_LABEL_MERGE_THREADS, .starts_early = TRUE});
  return launch(run, for_each(cuv_fatbin_label_seams, "label_seams", seam_threads)) &&
         launch(run, for_list(run, cuv_fatbin_label_seams, "label_merge", 256));
}

/* The kernel has cleared only the tallies that it had room for. */
static gboolean fit_list(Run *run) {
  CuvLabelPlan *plan = &run->plan;
  CuvDevice *device = run->worker->device;
  plan->most_listed = MAX(count_listed(run), 1);
  return plan->most_listed <= plan->n_tallies ||
         (cuv_label_reserve_list(run->worker, plan, plan->most_listed, run->error) &&
          device->class->clear(device, run->worker->queue, plan->tallies,
                               plan->n_tallies * sizeof(CuvTally), run->error));
}

/* If the list may outgrow its room, this waits for its length. */
static gboolean list_regions(Run *run) {
  uint32_t room = MIN(run->plan.job.max_listed, CUV_LABEL_RESERVED_LIST);
  if (!cuv_label_reserve_list(run->worker, &run->plan, room, run->error))
    return FALSE;
  if (cuv_label_list_is_short(&run->plan))
    return launch(run, for_bands(run, "label_choose"));
  CuvLaunch place = for_bands(run, "label_place");
  place.blocks++;
  if (!launch(run, for_bands(run, "label_sort_bands")))
    return FALSE;
  if (run->plan.most_listed <= room)
    return launch(run, place);
  return launch_awaited(run, place) && wait_for_kernel(run) && fit_list(run);
}

static gboolean trace_contours(Run *run) {
  const void *fatbin = cuv_fatbin_label_contour;
  if (!launch(run, for_each(fatbin, "label_find_stops", run->plan.n_words)) ||
      !launch(run, for_list(run, fatbin, "label_link_stops", 1024)) ||
      !launch_awaited(run, for_list(run, fatbin, "label_rank_stops", 1024)) ||
      !wait_for_kernel(run))
    return FALSE;
  uint32_t n_listed = count_listed(run);
  uint64_t n_points = n_listed ? run->plan.outlines.host_ends[n_listed - 1] : 0;
  return cuv_label_reserve_points(run->worker, &run->plan, n_points, run->error) &&
         launch(run, for_list(run, fatbin, "label_write_points", 1024)) &&
         launch_awaited(run, for_list(run, fatbin, "label_send_points", 256));
}

/* Ends with the awaited kernel that completes the findings. */
static gboolean measure_regions(Run *run) {
  const CuvLabelJob *job = &run->plan.job;
  const void *fatbin = cuv_fatbin_label_measure;
  const char *kernel = cuv_label_has_extras(job) ? "label_measure_extras" : "label_measure";
  CuvLaunch last = for_tiles(run, fatbin, kernel, sizeof(uint32_t));
  last.blocks++;
  last.shared_bytes = MAX(last.shared_bytes, (int)sizeof(CuvShortlist));
  if (!run->plan.measure_sends) {
    if (!launch(run, last))
      return FALSE;
    last = for_each(fatbin, "label_send_regions", run->plan.most_listed);
  }
  int records = MIN(run->plan.most_listed, CUV_LABEL_SENT_TOGETHER);
  last.shared_bytes =
      MAX(last.shared_bytes, records * (int)MAX(sizeof(CuvRegionSums), sizeof(CuvShapeSums)));
  return job->contours ? launch(run, last) && trace_contours(run) : launch_awaited(run, last);
}

static gboolean paint(Run *run) {
  const CuvLabelJob *job = &run->plan.job;
  if (job->output == CUV_LABEL_OUTPUT_NONE)
    return TRUE;
  const char *kernel = job->out.pixel_bytes == 1 ? "label_paint_mask" : "label_paint_labels";
  int64_t stretches = cuv_divide_up(job->out.width, CUV_LABEL_SURROUND_STRETCH) * job->out.height;
  return launch(run, for_tiles(run, cuv_fatbin_label_paint, kernel, sizeof(uint32_t))) &&
         (cuv_plane_pixels(&job->out) == cuv_plane_pixels(&job->samples) ||
          launch(run, for_each(cuv_fatbin_label_paint, "label_paint_surround", 32 * stretches)));
}

static gboolean find(CuvWorker *worker, const CuvLabelJob *job, CuvLabelFindings *findings,
                     GError **error) {
  Run run = {.worker = worker, .error = error};
  const CuvLabelPlan *plan = &run.plan;
  if (!cuv_label_plan(worker, job, &run.plan, error) || !find_pieces(&run) || !join_pieces(&run) ||
      !list_regions(&run) || !measure_regions(&run) || !paint(&run) || !wait_for_kernel(&run)) {
    /* The kernels that did not run would have cleared the counters. */
    cuv_worker_drop_scratch(worker);
    return FALSE;
  }
  *findings = (CuvLabelFindings){*plan->host_totals, plan->host_regions, plan->host_shapes,
                                 plan->outlines.host_ends, plan->outlines.host_points};
  return TRUE;
}

const struct CuvLabelSteps cuv_cuda_label = {find};
