/* Chooses among the three filter kernels, and cuts the frame into their parts. */
#include "ops/bilateral.h"
#include "cuda/bilateral.h"
#include "cuda/launch.h"

#include <math.h>

CUV_DECLARE_FATBIN(bilateral_noise);
CUV_DECLARE_FATBIN(bilateral_ring);
CUV_DECLARE_FATBIN(bilateral_slide);
CUV_DECLARE_FATBIN(bilateral_tile);

enum {
  WARP = 32,
  SCHEDULERS = 4, /* On an SM. Warps come in multiples of this. */
  MOST_WAVES = 4,
};

typedef struct {
  CuvBilateralJob job;
  CuvLaunch launch;
  char kernel[32];
  double cost; /* The time that it takes, in taps of a tile for each lane of a scheduler. */
} Plan;

typedef struct {
  int reach, warps;
} PairKernel;

#define PAIR_KERNEL(reach, warps) {reach, warps},

static gboolean estimate_noise(CuvWorker *worker, const CuvNoiseEstimate *estimate,
                               GError **error) {
  CuvNoiseJob job = {*estimate, cuv_worker_scratch(worker, "bilateral.noise", CUV_SIDE_DEVICE,
                                                   sizeof(CuvNoiseTally), error)};
  int64_t chunks = cuv_divide_up(estimate->rows.width, CUV_BILATERAL_CHUNK) * estimate->rows.height;
  int64_t blocks = cuv_divide_up(chunks, (int64_t)SCHEDULERS * WARP);
  CuvLaunch launch = {cuv_fatbin_bilateral_noise, "bilateral_noise",
                      MIN(blocks, cuv_cuda_limits(worker)->sm_count), CUV_NOISE_THREADS,
                      .starts_early = TRUE};
  return job.tally && cuv_cuda_launch(worker, &launch, &job, error);
}

static int64_t count_parts(const CuvBilateralJob *job) {
  return job->across * cuv_divide_up(job->pass.in[0].height, job->part_height);
}

static void set_part_width(CuvBilateralJob *job, int width) {
  job->part_width = width;
  job->across = cuv_divide_up(job->pass.in[0].width, width);
}

static int tile_bytes(const CuvBilateralJob *job) {
  int margin = 2 * job->pass.radius;
  return sizeof(uint32_t) * (job->part_width + margin) * (job->part_height + margin);
}

/* Tiles are a warp wide, unless the frame is thinner than a tile. */
static Plan plan_tiles(const CuvBilateralPass *pass, const CuvGpuLimits *gpu) {
  int patch = pass->channels == 1 ? CUV_TILE_GREY_PATCH : CUV_TILE_COLOUR_PATCH;
  int tile_pixels = CUV_TILE_THREADS * patch;
  const CuvPlane *in = &pass->in[0];
  int width = WARP;
  while (width / 2 >= in->width && width / 2 >= pass->radius)
    width /= 2;
  while (width < CUV_TILE_THREADS && width < in->width && tile_pixels / width / 2 >= in->height)
    width *= 2;
  Plan plan = {{*pass, .part_height = tile_pixels / width}};
  set_part_width(&plan.job, width);
  plan.launch = (CuvLaunch){cuv_fatbin_bilateral_tile, NULL, count_parts(&plan.job),
                            CUV_TILE_THREADS, tile_bytes(&plan.job)};
  g_snprintf(plan.kernel, sizeof plan.kernel, "bilateral_tile_%d_%d", pass->channels,
             in->pixel_bytes);
  int side = 2 * pass->radius + 1;
  const int taps_to_load_and_store = 5;
  plan.cost = cuv_divide_up(plan.launch.blocks, gpu->sm_count) * patch *
              (side * side + taps_to_load_and_store);
  return plan;
}

/* Every strip repeats `extra_rows` of work, so strips are as tall as they can be while they fill
 * `places`. Returns the rows that the busiest place goes through. */
static double cut_strips(CuvBilateralJob *job, int places, double extra_rows) {
  int height = job->pass.in[0].height;
  double least = INFINITY;
  for (int waves = 1; waves <= MOST_WAVES; waves++) {
    CuvBilateralJob trial = *job;
    trial.part_height = cuv_divide_up(height, MAX(waves * places / job->across, 1));
    double rows = cuv_divide_up(count_parts(&trial), places) * (trial.part_height + extra_rows);
    if (rows < least) {
      least = rows;
      *job = trial;
    }
  }
  return least;
}

/* In units of a tile's tap, for one row of a thread's chunk. */
static double cost_of_pairs(int chunk, int radius, int reach) {
  const double pair_in_taps = 1.1;
  return pair_in_taps * chunk * (radius * (2 * reach + 1) + reach + 1);
}

static PairKernel kernel_for(const PairKernel *kernels, int radius) {
  while (kernels->reach < radius)
    kernels++;
  return *kernels;
}

/* One block for each SM. More warps hide more latency, but make shorter strips. */
static Plan plan_slide(const CuvBilateralPass *pass, const CuvGpuLimits *gpu) {
  static const PairKernel kernels[] = {CUV_SLIDE_RADII(PAIR_KERNEL)};
  /* At radius 1, a row is done before the next has come from memory. */
  double latency_in_warps = pass->radius == 1 ? 3 : 0.75;
  int radius = pass->radius, most_warps = kernel_for(kernels, radius).warps;
  Plan plan = {{*pass}, .cost = INFINITY};
  set_part_width(&plan.job, (WARP - 2) * CUV_SLIDE_CHUNK);
  for (int each = 1; each * SCHEDULERS <= most_warps; each++) {
    CuvBilateralJob job = plan.job;
    int warps = each * SCHEDULERS;
    double rows = cut_strips(&job, gpu->sm_count * warps, (radius + 1) / 2.0);
    double cost = rows * (each + latency_in_warps) * cost_of_pairs(CUV_SLIDE_CHUNK, radius, radius);
    CuvLaunch launch = {cuv_fatbin_bilateral_slide, NULL, cuv_divide_up(count_parts(&job), warps),
                        warps * WARP};
    if (cost < plan.cost)
      plan = (Plan){job, launch, .cost = cost};
  }
  /* The cost of a pair was measured with all warps, so it has their latency in it. */
  plan.cost /= 1 + latency_in_warps * SCHEDULERS / most_warps;
  for (int dy = 0; dy <= radius; dy++)
    for (int dx = 0; dx <= radius; dx++)
      plan.job.exponents[dy][dx] = cuv_bilateral_exponent(pass, dx, dy);
  g_snprintf(plan.kernel, sizeof plan.kernel, "bilateral_slide_%d_%d", radius,
             pass->in[0].pixel_bytes);
  return plan;
}

static int ring_bytes(int radius, int reach, int warps) {
  return sizeof(CuvRingChunk) * CUV_RING_ROW_CHUNKS(reach) * (radius + warps) +
         sizeof(float) * CUV_RING_EXPONENTS(reach) * (radius + 1);
}

static Plan plan_ring(const CuvBilateralPass *pass, const CuvGpuLimits *gpu) {
  static const PairKernel kernels[] = {CUV_RING_REACHES(PAIR_KERNEL)};
  PairKernel kernel = kernel_for(kernels, pass->radius);
  int radius = pass->radius, reach = kernel.reach, warps = kernel.warps;
  while (warps > 0 && ring_bytes(radius, reach, warps) > gpu->shared_bytes)
    warps -= SCHEDULERS;
  Plan plan = {{*pass}, .cost = INFINITY};
  if (warps == 0)
    return plan;

  set_part_width(&plan.job, (WARP - CUV_RING_HALO_CHUNKS(reach)) * CUV_BILATERAL_CHUNK);
  double rows = cut_strips(&plan.job, gpu->sm_count, radius + SCHEDULERS);
  plan.cost = rows / SCHEDULERS * cost_of_pairs(CUV_BILATERAL_CHUNK, radius, reach);
  plan.launch = (CuvLaunch){cuv_fatbin_bilateral_ring, NULL, count_parts(&plan.job), warps * WARP,
                            ring_bytes(radius, reach, warps)};
  g_snprintf(plan.kernel, sizeof plan.kernel, "bilateral_ring_%d", reach);
  return plan;
}

static gboolean filter(CuvWorker *worker, const CuvBilateralPass *pass, GError **error) {
  const CuvGpuLimits *gpu = cuv_cuda_limits(worker);
  Plan plan = plan_tiles(pass, gpu);
  /* Strips would be mostly empty in a frame so long that their coordinates could overflow. */
  if (pass->channels == 1 && MAX(pass->in[0].width, pass->in[0].height) < G_MAXINT32 / 4) {
    Plan pairs = pass->radius <= CUV_SLIDE_RADIUS ? plan_slide(pass, gpu) : plan_ring(pass, gpu);
    if (pairs.cost < plan.cost)
      plan = pairs;
  }
  /* Blocks that start early crowd onto the SMs that are free first, unless they cannot fit. */
  int each = cuv_divide_up(plan.launch.blocks, gpu->sm_count);
  plan.launch.shared_bytes = MAX(plan.launch.shared_bytes, gpu->shared_bytes / (each + 1) + 1);
  plan.launch.kernel = plan.kernel;
  plan.launch.starts_early = TRUE;
  return cuv_cuda_launch(worker, &plan.launch, &plan.job, error);
}

const struct CuvBilateralSteps cuv_cuda_bilateral = {estimate_noise, filter};
