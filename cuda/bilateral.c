/* Launches the noise estimate and the filter, as one kernel where that can be. */
#include "ops/bilateral.h"
#include "cuda/bilateral-plan.h"

CUV_DECLARE_FATBIN(bilateral_noise);

enum {
  /* Of the estimate's chunks for each block that counts, if it has the threads. */
  CHUNKS_IN_SHARE = 256,
  /* With those that counting alone would take, some tens of µs. */
  SPARE_LOOKS = 64,
};

/* Gives the estimate to a launch. */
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
  CuvNoiseJob job = {*estimate};
  CuvLaunch launch = {cuv_fatbin_bilateral_noise, "bilateral_noise",
                      cuv_cuda_limits(worker)->sm_count, CUV_NOISE_THREADS, .starts_early = TRUE};
  if (!share_noise(worker, &launch, &job, error))
    return FALSE;
  launch.blocks = job.shares;
  return cuv_cuda_launch(worker, &launch, &job, error);
}

static gboolean filter(CuvWorker *worker, const CuvBilateralPass *pass,
                       const CuvNoiseEstimate *noise, GError **error) {
  const CuvGpuLimits *gpu = cuv_cuda_limits(worker);
  CuvBilateralPlan plan = cuv_bilateral_plan(pass, gpu);
  /* Blocks that start early crowd onto the SMs that are free first, unless they cannot fit. */
  int each = cuv_divide_up(plan.launch.blocks, gpu->sm_count);
  int fair_share = gpu->shared_bytes / (each + 1) + 1 - (int)sizeof(uint32_t[CUV_NOISE_BINS]);
  plan.launch.shared_bytes = MAX(plan.launch.shared_bytes, fair_share);
  plan.launch.kernel = plan.kernel;
  plan.launch.starts_early = TRUE;
  plan.job.noise.estimate = *noise;
  if (noise->is_due &&
      !(plan.follows_estimate ? estimate_noise(worker, noise, error)
                              : share_noise(worker, &plan.launch, &plan.job.noise, error)))
    return FALSE;
  return cuv_cuda_launch(worker, &plan.launch, &plan.job, error);
}

const struct CuvBilateralSteps cuv_cuda_bilateral = {estimate_noise, filter};
