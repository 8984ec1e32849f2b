#include "cuda/bilateral-plan.h"

#include <math.h>

CUV_DECLARE_FATBIN(bilateral_ring);
CUV_DECLARE_FATBIN(bilateral_slide);
CUV_DECLARE_FATBIN(bilateral_tile);

enum {
  WARP = CUV_WARP,
  SCHEDULERS = CUV_SCHEDULERS,
  MOST_WAVES = 4,
};

typedef CuvBilateralPlan Plan;

/* A kernel of bilateral-slide.cu or bilateral-ring.cu. */
typedef struct {
  int reach; /* The largest radius that it takes. */
  int most_warps;
  const char *name_8, *name_16; /* By the samples' bits. */
} PairKernel;

#define SLIDE_KERNEL(radius, warps)                                                                \
  {radius, warps, "bilateral_slide_" #radius "_1", "bilateral_slide_" #radius "_2"},
#define TABLE_KERNEL(radius, warps) {radius, warps, NULL, "bilateral_slide_" #radius "_table"},
#define RING_KERNEL(reach, warps)                                                                  \
  {reach, warps, "bilateral_ring_" #reach, "bilateral_ring_" #reach},

#define TILE_KERNELS(channels, bytes)                                                              \
  [channels][bytes] = {"bilateral_tile_" #channels "_" #bytes "_small",                            \
                       "bilateral_tile_" #channels "_" #bytes "_large"}

static const PairKernel *kernel_for(int radius) {
  static const PairKernel kernels[] = {CUV_SLIDE_RADII(SLIDE_KERNEL) CUV_RING_REACHES(RING_KERNEL)};
  const PairKernel *kernel = kernels;
  while (kernel->reach < radius)
    kernel++;
  return kernel;
}

static const char *name_for(const PairKernel *kernel, const CuvBilateralPass *pass) {
  return pass->in[0].pixel_bytes == 1 ? kernel->name_8 : kernel->name_16;
}

static const char *tile_kernel(const CuvBilateralPass *pass, bool is_large) {
  static const char *const names[CUV_BILATERAL_MAX_CHANNELS + 1][5][2] = {
      TILE_KERNELS(1, 1), TILE_KERNELS(1, 2), TILE_KERNELS(2, 1),
      TILE_KERNELS(2, 2), TILE_KERNELS(3, 3), TILE_KERNELS(3, 4)};
  return names[pass->channels][pass->in[0].pixel_bytes][is_large];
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

/* A warp's, unless the frame is thinner than such a tile. */
static int tile_width(const CuvBilateralPass *pass, int tile_pixels) {
  const CuvPlane *in = &pass->in[0];
  int width = WARP;
  while (width / 2 >= in->width && width / 2 >= pass->radius)
    width /= 2;
  while (width < CUV_TILE_THREADS && width < in->width && tile_pixels / width / 2 >= in->height)
    width *= 2;
  return width;
}

static Plan plan_tiles(const CuvBilateralPass *pass, const CuvGpuLimits *gpu) {
  int patch = pass->channels == 1 ? CUV_TILE_GREY_PATCH : CUV_TILE_COLOUR_PATCH;
  int tile_pixels = CUV_TILE_THREADS * patch, width = tile_width(pass, tile_pixels);
  Plan plan = {.job = {.pass = *pass, .part_height = tile_pixels / width}};
  set_part_width(&plan.job, width);
  int64_t tiles = count_parts(&plan.job);
  /* For thousands of blocks to read the tally takes longer than a launch. */
  plan.follows_estimate = tiles > (int64_t)CUV_TILE_BLOCKS * gpu->sm_count;
  plan.launch = (CuvLaunch){.fatbin = cuv_fatbin_bilateral_tile,
                            .kernel = tile_kernel(pass, plan.follows_estimate),
                            .blocks = tiles,
                            .threads = CUV_TILE_THREADS,
                            .shared_bytes = tile_bytes(&plan.job)};
  int side = 2 * pass->radius + 1;
  const int taps_to_load_and_store = 5;
  plan.cost = cuv_divide_up(tiles, gpu->sm_count) * patch * (side * side + taps_to_load_and_store);
  return plan;
}

/* Every strip repeats `extra_rows` of work, so strips are as tall as they can be while they fill
 * `places`. Returns the rows that the busiest place goes through. */
static double cut_strips(CuvBilateralJob *job, int places, double extra_rows) {
  int height = job->pass.in[0].height, best_height = height;
  double least = INFINITY;
  for (int waves = 1; waves <= MOST_WAVES; waves++) {
    job->part_height = cuv_divide_up(height, MAX(waves * places / job->across, 1));
    double rows = cuv_divide_up(count_parts(job), places) * (job->part_height + extra_rows);
    if (rows < least) {
      least = rows;
      best_height = job->part_height;
    }
  }
  job->part_height = best_height;
  job->parts = count_parts(job);
  return least;
}

/* In units of a tile's tap, for one row of a thread's chunk. */
static double cost_of_pairs(int chunk, int radius, int reach) {
  const double pair_in_taps = 1.1;
  return pair_in_taps * chunk * (radius * (2 * reach + 1) + reach + 1);
}

static int dynamic_bytes(const CuvGpuLimits *gpu) {
  return gpu->shared_bytes - CUV_BILATERAL_STATIC_BYTES;
}

static void keep_cheaper(Plan *best, Plan other) {
  if (other.cost < best->cost)
    *best = other;
}

/* Gives each warp a strip, with one block for each SM unless the frame is too wide for that.
 * Returns the rows that a scheduler goes through. */
static double cut_slides(Plan *plan, int warps, const CuvGpuLimits *gpu) {
  CuvBilateralJob *job = &plan->job;
  int height = job->pass.in[0].height, each = warps / SCHEDULERS;
  job->down = CLAMP(gpu->sm_count * warps / MAX(job->across, 1), 1, height);
  job->fine_height = cuv_divide_up((int64_t)height << CUV_SLIDE_FRACTION_BITS, job->down);
  job->parts = job->across * job->down;
  plan->launch.blocks = cuv_divide_up(job->parts, warps);
  plan->launch.threads = warps * WARP;
  double rows =
      cuv_divide_up((int64_t)each * height, job->down) + each * (job->pass.radius + 1) / 2.0;
  return rows * cuv_divide_up(plan->launch.blocks, gpu->sm_count);
}

/* The factor by which waiting slows a slide with so many warps on an SM. */
static double slowed_by_latency(int radius, int warps) {
  /* At radius 1, a row is done before the next has come from memory. */
  double latency_in_warps = radius == 1 ? 3 : 0.75;
  return 1 + latency_in_warps * SCHEDULERS / warps;
}

/* More warps hide more latency, but make shorter strips. */
static Plan plan_slide(const CuvBilateralPass *pass, const PairKernel *kernel, int chunk,
                       const CuvGpuLimits *gpu) {
  int radius = pass->radius, best_warps = SCHEDULERS;
  Plan plan = {.job.pass = *pass,
               .launch = {.fatbin = cuv_fatbin_bilateral_slide, .kernel = name_for(kernel, pass)}};
  /* A warp's first and last lanes write nothing. */
  set_part_width(&plan.job, (WARP - 2) * chunk);
  for (int dy = 0; dy <= radius; dy++)
    for (int dx = 0; dx <= radius; dx++)
      plan.job.exponents[dy][dx] = cuv_bilateral_exponent(pass, dx, dy);
  double least = INFINITY;
  for (int warps = SCHEDULERS; warps <= kernel->most_warps; warps += SCHEDULERS) {
    double rows = cut_slides(&plan, warps, gpu) * slowed_by_latency(radius, warps);
    if (rows < least) {
      least = rows;
      best_warps = warps;
    }
  }
  cut_slides(&plan, best_warps, gpu);
  /* The cost of a pair was measured with all warps, so it has their latency in it. */
  plan.cost = least * (cost_of_pairs(chunk, radius, radius) /
                       slowed_by_latency(radius, kernel->most_warps));
  return plan;
}

static int ring_bytes(int radius, int reach, int warps) {
  return sizeof(CuvRingChunk) * CUV_RING_ROW_CHUNKS(reach) * (radius + warps) +
         sizeof(float) * CUV_RING_EXPONENTS(reach) * (radius + 1);
}

static Plan plan_ring(const CuvBilateralPass *pass, const PairKernel *kernel,
                      const CuvGpuLimits *gpu) {
  int radius = pass->radius, reach = kernel->reach, warps = kernel->most_warps;
  while (warps > 0 && ring_bytes(radius, reach, warps) > dynamic_bytes(gpu))
    warps -= SCHEDULERS;
  Plan plan = {.job.pass = *pass, .cost = INFINITY};
  if (warps == 0)
    return plan;

  set_part_width(&plan.job, (WARP - CUV_RING_HALO_CHUNKS(reach)) * CUV_BILATERAL_CHUNK);
  double rows = cut_strips(&plan.job, gpu->sm_count, radius + SCHEDULERS);
  plan.cost = rows / SCHEDULERS * cost_of_pairs(CUV_BILATERAL_CHUNK, radius, reach);
  plan.launch = (CuvLaunch){.fatbin = cuv_fatbin_bilateral_ring,
                            .kernel = name_for(kernel, pass),
                            .blocks = MIN(plan.job.parts, gpu->sm_count),
                            .threads = warps * WARP,
                            .shared_bytes = ring_bytes(radius, reach, warps)};
  return plan;
}

/* An automatic sigma is only known on the device, so kernels that try the table can also do
 * without. The GPUs that have room for it are those with fast tensor cores. */
static bool may_try_table(const CuvBilateralPass *pass, int bytes, const CuvGpuLimits *gpu) {
  return pass->in[0].pixel_bytes == 2 && pass->sigma_color <= CUV_TABLE_SIGMA &&
         bytes <= dynamic_bytes(gpu);
}

static bool has_whole_vectors(const CuvPlane *plane) {
  return ((uintptr_t)plane->data | plane->stride | cuv_plane_row_bytes(plane)) % 16 == 0;
}

static Plan plan_table_slide(const CuvBilateralPass *pass, const CuvGpuLimits *gpu) {
  static const PairKernel kernels[] = {CUV_SLIDE_TABLE_RADII(TABLE_KERNEL)};
  const int bytes = CUV_TABLE_ADDRESS + CUV_TABLE_BYTES;
  guint index = pass->radius - kernels[0].reach;
  if (index >= G_N_ELEMENTS(kernels) || !may_try_table(pass, bytes, gpu) ||
      !has_whole_vectors(pass->in) || !has_whole_vectors(pass->out))
    return (Plan){.cost = INFINITY};
  Plan plan = plan_slide(pass, &kernels[index], 2 * CUV_SLIDE_CHUNK, gpu);
  const double share_of_computing = 0.75, taps_to_fill_table = 120;
  plan.cost = share_of_computing * plan.cost + taps_to_fill_table;
  plan.job.tries_table = true;
  plan.launch.shared_bytes = bytes;
  return plan;
}

/* Each height of tile comes in whole rounds, which give all schedulers the same work. */
static CuvWarpTiles cut_warp_tiles(const CuvPlane *in, int reach, const CuvGpuLimits *gpu) {
  const int64_t least_tall_rounds = 3; /* With fewer, too few warps would be at work. */
  int tallest = CUV_WARP_TILE_HEIGHT(reach), in_tall = tallest / CUV_WARP_TILE_LOWEST;
  int round = gpu->sm_count * SCHEDULERS;
  CuvWarpTiles tiles = {.across = cuv_divide_up(in->width, CUV_WARP_TILE_WIDTH)};
  int64_t whole = tiles.across * cuv_divide_up(in->height, tallest);
  if (whole >= least_tall_rounds * round)
    tiles.tall = whole / round * round;
  int64_t lowest = (whole - tiles.tall) * in_tall;
  tiles.middling = lowest / 2 / round * round;
  tiles.count = tiles.tall + lowest - tiles.middling;
  return tiles;
}

/* Warp tiles run in the kernel of `plan`, whose strips remain in case the table does not serve. */
static Plan plan_warp_tiles(Plan plan, const PairKernel *kernel, const CuvGpuLimits *gpu) {
  const CuvBilateralPass *pass = &plan.job.pass;
  int reach = kernel->reach, tallest = CUV_WARP_TILE_HEIGHT(reach);
  int bytes = CUV_TABLE_ADDRESS + CUV_TABLE_BYTES + kernel->most_warps * CUV_WARP_TILE_BYTES(reach);
  if (reach < CUV_WARP_TILE_LEAST_RADIUS || reach > CUV_WARP_TILE_RADIUS ||
      !may_try_table(pass, bytes, gpu))
    return (Plan){.cost = INFINITY};
  if (reach <= CUV_SLIDE_RADIUS)
    cut_slides(&plan, kernel->most_warps, gpu);
  plan.job.tries_table = true;
  plan.job.warp_tiles = cut_warp_tiles(pass->in, reach, gpu);
  plan.launch.blocks = MAX(plan.launch.blocks, gpu->sm_count);
  plan.launch.shared_bytes = MAX(plan.launch.shared_bytes, bytes);
  const double look_up_in_taps = 0.53, taps_to_load_and_store = 6;
  double pixels = (double)cuv_round_up(pass->in[0].width, CUV_WARP_TILE_WIDTH) *
                  cuv_round_up(pass->in[0].height, tallest);
  plan.cost = pixels / (gpu->sm_count * SCHEDULERS * WARP) *
              (look_up_in_taps * (2 * pass->radius + 1) * (2 * reach + 1) + taps_to_load_and_store);
  return plan;
}

CuvBilateralPlan cuv_bilateral_plan(const CuvBilateralPass *pass, const CuvGpuLimits *gpu) {
  Plan plan = plan_tiles(pass, gpu);
  /* Strips would be mostly empty in a frame so long that their coordinates could overflow. */
  if (pass->channels > 1 || MAX(pass->in[0].width, pass->in[0].height) >= G_MAXINT32 / 4)
    return plan;
  const PairKernel *kernel = kernel_for(pass->radius);
  Plan strips = pass->radius <= CUV_SLIDE_RADIUS ? plan_slide(pass, kernel, CUV_SLIDE_CHUNK, gpu)
                                                 : plan_ring(pass, kernel, gpu);
  keep_cheaper(&plan, strips);
  keep_cheaper(&plan, plan_warp_tiles(strips, kernel, gpu));
  keep_cheaper(&plan, plan_table_slide(pass, gpu));
  return plan;
}
