#include "ops/histogram.h"
#include "cuda/histogram.h"
#include "cuda/launch.h"

CUV_DECLARE_FATBIN(histogram);

enum {
  /* Enough for up to 14 bits, quicker to clear, and leaves room for other kernels. */
  SHALLOW_WINDOW = 1 << 14,
  LEAST_BLOCK_SAMPLES = 8192,
  LEAST_PLOT_BLOCK_ROWS = 128,
  LINE_CHUNKS = 128 / CUV_HISTOGRAM_CHUNK_BYTES, /* A block's band is whole cache lines. */
};

/* The most bytes that a row has before its first aligned chunk. */
static int64_t longest_head(const CuvPlane *samples, gboolean is_one_row) {
  if (is_one_row || samples->stride % CUV_HISTOGRAM_CHUNK_BYTES == 0)
    return -(uintptr_t)samples->data % CUV_HISTOGRAM_CHUNK_BYTES;
  return CUV_HISTOGRAM_CHUNK_BYTES - samples->pixel_bytes;
}

static CuvHistogramWalk plan_walk(const CuvPlane *samples, int64_t blocks) {
  gboolean is_tight = cuv_plane_is_tight(samples);
  int64_t width = is_tight ? cuv_plane_pixels(samples) : samples->width;
  int64_t rows = is_tight ? 1 : samples->height;
  int64_t after_head = width * samples->pixel_bytes - longest_head(samples, is_tight);
  int64_t chunks = MAX(after_head, 0) / CUV_HISTOGRAM_CHUNK_BYTES;
  int64_t loose = width - chunks * CUV_HISTOGRAM_CHUNK_BYTES / samples->pixel_bytes;
  return (CuvHistogramWalk){.width = width,
                            .chunks_in_row = chunks,
                            .chunks = chunks * rows,
                            .rows_in_chunk = UINT64_MAX / MAX(chunks, 1),
                            .loose_in_row = loose,
                            .loose = loose * rows,
                            .chunks_in_block =
                                cuv_round_up(cuv_divide_up(chunks * rows, blocks), LINE_CHUNKS),
                            .loose_in_block = cuv_divide_up(loose * rows, blocks)};
}

static uint32_t choose_window(const CuvHistogramJob *job, const CuvGpuLimits *limits) {
  uint32_t wanted = job->saturation < SHALLOW_WINDOW ? SHALLOW_WINDOW : CUV_HISTOGRAM_MAX_WINDOW;
  uint32_t room = (limits->shared_bytes - CUV_HISTOGRAM_STATIC_BYTES) / sizeof(uint32_t) -
                  CUV_HISTOGRAM_WINDOW_SPARE;
  return MIN(MIN(wanted, cuv_sample_values(&job->samples)), room - room % CUV_GROUP_VALUES);
}

static gboolean launch_count(CuvWorker *worker, const char *kernel,
                             CuvHistogramParameters *parameters, GError **error) {
  parameters->state = cuv_worker_scratch(worker, "histogram.state", CUV_SIDE_DEVICE,
                                         sizeof *parameters->state, error);
  if (!parameters->state)
    return FALSE;
  const CuvGpuLimits *limits = cuv_cuda_limits(worker);
  const CuvPlane *samples = &parameters->job.samples;
  int64_t blocks = CLAMP(cuv_plane_pixels(samples) / LEAST_BLOCK_SAMPLES, 1,
                         MIN(limits->sm_count, CUV_HISTOGRAM_MAX_BLOCKS));
  parameters->walk = plan_walk(samples, blocks);
  parameters->window = choose_window(&parameters->job, limits);
  CuvLaunch launch = {cuv_fatbin_histogram, kernel, blocks, CUV_HISTOGRAM_THREADS,
                      (parameters->window + CUV_HISTOGRAM_WINDOW_SPARE) * sizeof(uint32_t)};
  return cuv_cuda_launch(worker, &launch, parameters, error);
}

static gboolean launch_plot(CuvWorker *worker, const CuvPlane *plot,
                            const CuvHistogramOutput *histogram, GError **error) {
  int64_t across = cuv_divide_up(plot->width, CUV_PLOT_TILE);
  int64_t down = MIN(cuv_divide_up(plot->height, LEAST_PLOT_BLOCK_ROWS),
                     cuv_divide_up(cuv_cuda_limits(worker)->sm_count, across));
  CuvLaunch launch = {cuv_fatbin_histogram, "histogram_plot", across * down,
                      CUV_PLOT_TILE * CUV_PLOT_TILE, .starts_early = TRUE};
  return cuv_cuda_launch(worker, &launch, &(CuvPlotParameters){*plot, histogram, across}, error);
}

static gboolean measure(CuvWorker *worker, const CuvHistogramJob *job, CuvHistogramAnswer *answer,
                        GError **error) {
  static const char *const kernels[2][2] = {{"histogram_8", "histogram_8_masked"},
                                            {"histogram_16", "histogram_16_masked"}};
  const char *kernel = kernels[job->samples.pixel_bytes - 1][job->mask != NULL];
  CuvHistogramParameters parameters = {.job = *job};
  parameters.host =
      cuv_worker_scratch(worker, "histogram.output", CUV_SIDE_HOST, sizeof *parameters.host, error);
  if (!parameters.host || !cuv_cuda_flag_prepare(worker, &parameters.done, error) ||
      !launch_count(worker, kernel, &parameters, error))
    return FALSE;
  if (job->plot.data && !launch_plot(worker, &job->plot, &parameters.state->output, error)) {
    /* The count must not raise the flag of a later call. */
    cuv_worker_finish(worker, NULL);
    return FALSE;
  }
  *answer = (CuvHistogramAnswer){&parameters.host->summary, parameters.host->bins,
                                 parameters.host->outline};
  return cuv_cuda_flag_wait(worker, parameters.done, error);
}

static gboolean take_tally(CuvWorker *worker, const CuvHistogramJob *job, CuvTally *tally,
                           GError **error) {
  const char *kernel = job->samples.pixel_bytes == 1 ? "histogram_tally_8" : "histogram_tally_16";
  CuvHistogramParameters parameters = {.job = *job};
  if (!launch_count(worker, kernel, &parameters, error))
    return FALSE;
  const CuvHistogramState *state = parameters.state;
  *tally = (CuvTally){state->output.summary.ranked, {state->below, state->places}};
  return TRUE;
}

const struct CuvHistogramSteps cuv_cuda_histogram = {measure, take_tally};
