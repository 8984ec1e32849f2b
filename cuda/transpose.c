#include "ops/transpose.h"
#include "cuda/launch.h"
#include "cuda/transpose.h"
#include <stdlib.h>

CUV_DECLARE_FATBIN(transpose);
G_STATIC_ASSERT(CUV_TRANSPOSE_PLANES == CUV_MAX_PLANES);

enum {
  WORD = 4
};

#define ENV(name, d)                                                                               \
  ({                                                                                               \
    static int v = -1;                                                                             \
    if (v < 0)                                                                                     \
      v = getenv(name) ? atoi(getenv(name)) : d;                                                   \
    v;                                                                                             \
  })

static bool is_ragged(const CuvPlane *plane) {
  return ((uintptr_t)plane->data | plane->stride) % WORD != 0;
}

/* A tile's rows are whole cache lines on both sides. In a thin frame it keeps its area. */
static void choose_tile(CuvTiledMove *plan, bool ragged) {
  static const struct {
    int width, height;
  } shapes[][4] = {{{128, 128}, {64, 128}, {64, 64}, {64, 64}},
                   {{128, 128}, {128, 64}, {128, 32}, {128, 32}},
                   {{128, 64}, {64, 64}, {64, 32}, {32, 64}},
                   {{256, 128}, {128, 128}, {128, 64}, {64, 128}},
                   {{64, 64}, {64, 32}, {32, 32}, {32, 32}}};
  const CuvPlane *out = &plan->move.out;
  int width = shapes[ENV("SHAPE", 0)][out->pixel_bytes - 1].width,
      height = shapes[ENV("SHAPE", 0)][out->pixel_bytes - 1].height;
  int area = width * height;
  if (plan->move.kind != CUV_MOVE_SWAP) {
    width *= 2;
    height /= 2;
  }
  if (out->width < width)
    height = area / cuv_round_up(out->width, WORD) / WORD * WORD;
  else if (out->height < height)
    width = area / cuv_round_up(out->height, WORD) / WORD * WORD;
  /* Leaves room for the word more that a ragged row touches. */
  int spare = ragged ? WORD : 0;
  plan->tile_width = MIN(width - spare, out->width);
  plan->tile_height = MIN(height - spare, out->height);
}

static CuvTileWalk plan_walk(int row_bytes, bool ragged) {
  uint32_t columns = cuv_divide_up(row_bytes + (ragged ? WORD - 1 : 0), WORD);
  return (CuvTileWalk){columns, MAX(CUV_TRANSPOSE_THREADS / columns, 1)};
}

static CuvTiledMove plan_tiles(const CuvMove *move) {
  CuvTiledMove plan = {*move};
  bool swaps = move->kind == CUV_MOVE_SWAP;
  bool ragged = is_ragged(&move->in) || is_ragged(&move->out) ||
                (move->kind == CUV_MOVE_REVERSE && cuv_plane_row_bytes(&move->in) % WORD != 0);
  choose_tile(&plan, ragged);
  plan.tiles_across = cuv_divide_up(move->out.width, plan.tile_width);
  int pixel_bytes = move->in.pixel_bytes;
  plan.read = plan_walk((swaps ? plan.tile_height : plan.tile_width) * pixel_bytes, ragged);
  plan.write = plan_walk(plan.tile_width * pixel_bytes, ragged);
  if (ragged) {
    plan.read.row_step = MAX(plan.read.row_step / WORD, 1) * WORD;
    plan.write.row_step = MAX(plan.write.row_step / WORD, 1) * WORD;
  }
  /* So that the lanes of a warp, reading down a column, meet different banks. */
  plan.pitch = plan.read.columns | swaps;
  plan.skew = swaps && pixel_bytes < 3;
  return plan;
}

static int staged_bytes(const CuvTiledMove *plan) {
  int rows = plan->move.kind == CUV_MOVE_SWAP ? plan->tile_width : plan->tile_height;
  return cuv_staged_row_start(plan, rows) * WORD;
}

static gboolean move_planes(CuvWorker *worker, const CuvMove *moves, int n_moves, GError **error) {
  CuvTransposeParameters parameters = {0};
  CuvLaunch launch = {cuv_fatbin_transpose, ENV("ASYNC", 0) ? "transpose_async" : "transpose_tiles",
                      .threads = CUV_TRANSPOSE_THREADS, .starts_early = ENV("EARLY", 0)};
  for (int i = 0; i < CUV_TRANSPOSE_PLANES; i++) {
    CuvTiledMove *plan = &parameters.planes[i];
    if (i < n_moves)
      *plan = plan_tiles(&moves[i]);
    plan->first_block = launch.blocks;
    if (i < n_moves) {
      launch.blocks += plan->tiles_across * cuv_divide_up(moves[i].out.height, plan->tile_height);
      launch.shared_bytes = MAX(launch.shared_bytes, staged_bytes(plan));
    }
  }
  return cuv_cuda_launch(worker, &launch, &parameters, error);
}

const struct CuvTransposeSteps cuv_cuda_transpose = {move_planes};
