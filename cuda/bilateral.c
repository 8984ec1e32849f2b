/* Launches the noise estimate and the filter, as one kernel where that can be. */
#include "ops/bilateral.h"
#include "cuda/bilateral-plan.h"

CUV_DECLARE_FATBIN(bilateral_noise);

enum {
  /* A block that helps with the estimate counts this many chunks, if it has the threads. */
  CHUNKS_IN_SHARE = 256,
  /* A block looks at the tally for as long as counting alone would take, and this often more: some
   * tens of µs. */
  SPARE_LOOKS = 64,
};

/* Shares the estimate among a launch's blocks. */
static gboolean share_noise(CuvWorker *worker, const CuvLaunch *launch, CuvNoiseJob *job,
                            GError **error) {
  const CuvPlane *rows = &job->estimate.rows;
  int64_t chunks = cuv_divide_up(rows->width, CUV_BILATERAL_CHUNK) * rows->height;
  int64_t most_shares = MIN(launch->blocks, cuv_cuda_limits(worker)->sm_count);
  job->shares = MIN(cuv_divide_up(chunks, MIN(CHUNKS_IN_SHARE, launch->threads)), most_shares);
  job->warps = cuv_divide_up(MIN(cuv_divide_up(chunks, job->shares), launch->threads), CUV_WARP);
  job->most_looks = SPARE_LOOKS + chunks / launch->threads;
  job->tally =
      cuv_worker_scratch(worker, "bilateral.noise", CUV_SIDE_DEVICE, sizeof *job->tally, error);
  return job->tally != NULL;
}

static gboolean estimate_noise(CuvWorker *worker, const CuvNoiseEstimate *estimate,
                               GError **error) {
  CuvNoiseJob job = {.estimate = *estimate};
  CuvLaunch launch = {.fatbin = cuv_fatbin_bilateral_noise,
                      .kernel = "bilateral_noise",
                      .blocks = cuv_cuda_limits(worker)->sm_count,
                      .threads = CUV_NOISE_THREADS,
                      .starts_early = TRUE};
  if (!share_noise(worker, &launch, &job, error))
    return FALSE;
  launch.blocks = job.shares;
  return cuv_cuda_launch(worker, &launch, &job, error);
}

/* Blocks that start early crowd onto the SMs that are free first. So each asks for so much shared
 * memory that no SM can take more than its share of them. */
static void start_early(CuvLaunch *launch, const CuvGpuLimits *gpu) {
  const int least_static_bytes = sizeof(uint32_t[CUV_NOISE_BINS]);
  int blocks_on_sm = cuv_divide_up(launch->blocks, gpu->sm_count);
  int too_much_for_more = gpu->shared_bytes / (blocks_on_sm + 1) + 1;
  launch->shared_bytes = MAX(launch->shared_bytes, too_much_for_more - least_static_bytes);
  launch->starts_early = TRUE;
}

static gboolean arrange_noise(CuvWorker *worker, CuvBilateralPlan *plan,
                              const CuvNoiseEstimate *noise, GError **error) {
  plan->job.noise.estimate = *noise;
  if (!noise->is_due)
    return TRUE;
  return plan->follows_estimate ? estimate_noise(worker, noise, error)
                                : share_noise(worker, &plan->launch, &plan->job.noise, error);
}

static gboolean filter(CuvWorker *worker, const CuvBilateralPass *pass,
                       const CuvNoiseEstimate *noise, GError **error) {
  const CuvGpuLimits *gpu = cuv_cuda_limits(worker);
  CuvBilateralPlan plan = cuv_bilateral_plan(pass, gpu);
  start_early(&plan.launch, gpu);
  return arrange_noise(worker, &plan, noise, error) &&
         cuv_cuda_launch(worker, &plan.launch, &plan.job, error);
}

const struct CuvBilateralSteps cuv_cuda_bilateral = {estimate_noise, filter};
