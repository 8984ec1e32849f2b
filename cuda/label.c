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

static CuvLaunch for_tiles(const Run *run, const void *fatbin, const char *kernel, int word_bytes) {
  int threads = 1 << run->plan.tile_shift;
  return (CuvLaunch){
      fatbin, kernel, run->plan.n_tiles, threads, threads * word_bytes, .starts_early = TRUE};
}

/* The shared memory in which a word has 32 bits for each of its runs. */
static int run_table_bytes(const Run *run) {
  return run->plan.numbers_per_word * sizeof(uint32_t);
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

static gboolean open_and_close(Run *run) {
  const CuvLabelPlan *plan = &run->plan;
  CuvLabelMorph morph = {plan->job};
  do {
    if (!cuv_label_plan_next_morph(run->worker, plan, &morph, run->error))
      return FALSE;
    CuvLaunch kernel = {cuv_fatbin_label_mask,
                        "label_morph",
                        cuv_label_count_patches(&morph),
                        CUV_LABEL_MORPH_THREADS,
                        2 * cuv_label_window_room(&morph) * sizeof(uint32_t),
                        .starts_early = TRUE};
    if (!cuv_cuda_launch(run->worker, &kernel, &morph, run->error))
      return FALSE;
  } while (morph.out.words != plan->mask);
  return TRUE;
}

static gboolean prepare_mask(Run *run) {
  if (run->plan.job.equal)
    return launch(run, for_each(cuv_fatbin_label_mask, "label_compare", run->plan.n_words));
  return run->plan.job.morphology.n_passes == 0 || open_and_close(run);
}

static gboolean find_regions(Run *run) {
  int64_t seam_threads = (int64_t)run->plan.n_tiles * cuv_label_seam_threads_per_tile(&run->plan);
  return launch(run,
                for_tiles(run, cuv_fatbin_label_tiles, "label_tiles", 2 * run_table_bytes(run))) &&
         launch(run, for_each(cuv_fatbin_label_seams, "label_seams", seam_threads)) &&
         launch(run, for_list(run, cuv_fatbin_label_seams, "label_merge", 256));
}

/* If the list may be long, this waits for its length. */
static gboolean list_regions(Run *run) {
  CuvLaunch number = {cuv_fatbin_label_list, "label_number", run->plan.n_bands,
                      CUV_LABEL_BAND_THREADS, .starts_early = TRUE};
  /* A block for each band, and one for the totals. */
  CuvLaunch place = {cuv_fatbin_label_list, "label_place", run->plan.n_bands + 1, CUV_LABEL_THREADS,
                     .starts_early = TRUE};
  if (!launch(run, number))
    return FALSE;
  if (run->plan.job.max_listed <= CUV_LABEL_SHORT_LIST)
    return launch(run, place);
  if (!launch_awaited(run, place) || !wait_for_kernel(run))
    return FALSE;
  run->plan.most_listed = MAX(count_listed(run), 1);
  return TRUE;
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
  const char *kernel = job->shape || job->contours ? "label_measure_extras" : "label_measure";
  CuvLaunch send = for_each(fatbin, "label_send_regions", run->plan.most_listed);
  return cuv_label_reserve_list(run->worker, &run->plan, run->error) &&
         launch(run, for_tiles(run, fatbin, kernel, run_table_bytes(run))) &&
         (job->contours ? launch(run, send) && trace_contours(run) : launch_awaited(run, send));
}

static gboolean paint(Run *run) {
  const CuvLabelJob *job = &run->plan.job;
  if (job->output == CUV_LABEL_OUTPUT_NONE)
    return TRUE;
  const char *kernel = job->out.pixel_bytes == 1 ? "label_paint_mask" : "label_paint_labels";
  int64_t stretches = cuv_divide_up(job->out.width, CUV_LABEL_SURROUND_STRETCH) * job->out.height;
  return launch(run, for_tiles(run, cuv_fatbin_label_paint, kernel, run_table_bytes(run))) &&
         (cuv_plane_pixels(&job->out) == cuv_plane_pixels(&job->samples) ||
          launch(run, for_each(cuv_fatbin_label_paint, "label_paint_surround", 32 * stretches)));
}

static gboolean find(CuvWorker *worker, const CuvLabelJob *job, CuvLabelFindings *findings,
                     GError **error) {
  Run run = {.worker = worker, .error = error};
  const CuvLabelPlan *plan = &run.plan;
  if (!cuv_label_plan(worker, job, &run.plan, error) || !prepare_mask(&run) ||
      !find_regions(&run) || !list_regions(&run) || !measure_regions(&run) || !paint(&run) ||
      !wait_for_kernel(&run)) {
    /* The kernels that did not run would have cleared the counters. */
    cuv_worker_drop_scratch(worker);
    return FALSE;
  }
  *findings = (CuvLabelFindings){*plan->host_totals, plan->host_regions, plan->host_shapes,
                                 plan->outlines.host_ends, plan->outlines.host_points};
  return TRUE;
}

const struct CuvLabelSteps cuv_cuda_label = {find};
