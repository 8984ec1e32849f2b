#include "ops/transpose.h"
#include "cuda/launch.h"
#include "cuda/transpose.h"

CUV_DECLARE_FATBIN(transpose);
G_STATIC_ASSERT(CUV_TRANSPOSE_PLANES == CUV_MAX_PLANES);

enum {
  WORD = CUV_TRANSPOSE_WORD,
  TILE_SIDE = 64,
};

/* Whether a tile's rows can start inside a word. */
static bool is_ragged(const CuvPlane *plane) {
  return ((uintptr_t)plane->data | plane->stride) % WORD != 0;
}

/* A tile has 8 to 16 KB, and keeps its area in a thin frame. */
static void fit_tile(CuvTiledMove *plan) {
  const CuvPlane *out = &plan->move.out;
  int width = out->pixel_bytes == 1 ? 2 * TILE_SIDE : TILE_SIDE, height = TILE_SIDE;
  int area = width * height;
  if (plan->move.kind != CUV_MOVE_SWAP) {
    width *= 2;
    height /= 2;
  }
  if (out->width < width)
    height = area / cuv_round_up(out->width, WORD) / WORD * WORD;
  else if (out->height < height)
    width = area / cuv_round_up(out->height, WORD) / WORD * WORD;
  plan->tile_width = width;
  plan->tile_height = height;
}

static CuvTileWalk plan_walk(int row_bytes, bool ragged) {
  int columns = cuv_divide_up(row_bytes + (ragged ? WORD - 1 : 0), WORD);
  int rows_until_aligned = ragged ? WORD : 1;
  int row_step = MAX(CUV_TRANSPOSE_THREADS / columns / rows_until_aligned, 1) * rows_until_aligned;
  return (CuvTileWalk){.columns = cuv_divisor(columns), .row_step = cuv_divisor(row_step)};
}

static CuvTiledMove plan_tiles(const CuvMove *move) {
  const CuvPlane *in = &move->in, *out = &move->out;
  const uint8_t *last_row = cuv_plane_row(in, in->height - 1);
  CuvTiledMove plan = {.move = *move,
                       .in_begin = MIN(in->data, last_row),
                       .in_end = MAX(in->data, last_row) + cuv_plane_row_bytes(in)};
  bool swaps = move->kind == CUV_MOVE_SWAP;
  bool ragged_in =
      is_ragged(in) || (move->kind == CUV_MOVE_REVERSE && cuv_plane_row_bytes(in) % WORD != 0);
  bool ragged_out = is_ragged(out) || (ragged_in && !swaps);

  fit_tile(&plan);
  /* A ragged row touches one word more, which must not cost another round of threads. */
  plan.tile_width = MIN(plan.tile_width - (ragged_out ? WORD : 0), out->width);
  plan.tile_height = MIN(plan.tile_height - (ragged_in && swaps ? WORD : 0), out->height);
  plan.tiles_across = cuv_divide_up(out->width, plan.tile_width);
  int in_width = swaps ? plan.tile_height : plan.tile_width;
  plan.read = plan_walk(in_width * in->pixel_bytes, ragged_in);
  plan.write = plan_walk(plan.tile_width * in->pixel_bytes, ragged_out);
  /* So that the lanes of a warp, reading down a column, meet different banks. */
  plan.pitch = (plan.read.columns.value | swaps) * WORD;
  plan.skew = swaps && in->pixel_bytes < 3 ? WORD : 0;
  return plan;
}

static int staged_bytes(const CuvTiledMove *plan) {
  return cuv_staged_row_start(plan, plan->move.kind == CUV_MOVE_SWAP ? plan->tile_width
                                                                     : plan->tile_height);
}

static gboolean move_planes(CuvWorker *worker, const CuvMove *moves, int n_moves, GError **error) {
  CuvTransposeParameters parameters = {0};
  CuvLaunch launch = {cuv_fatbin_transpose, "transpose_tiles", .threads = CUV_TRANSPOSE_THREADS,
                      .starts_early = TRUE};
  for (int i = 0; i < n_moves; i++) {
    CuvTiledMove *plan = &parameters.planes[i];
    *plan = plan_tiles(&moves[i]);
    plan->first_block = launch.blocks;
    launch.blocks += plan->tiles_across * cuv_divide_up(moves[i].out.height, plan->tile_height);
    launch.shared_bytes = MAX(launch.shared_bytes, staged_bytes(plan));
  }
  for (int i = n_moves; i < CUV_TRANSPOSE_PLANES; i++)
    parameters.planes[i].first_block = launch.blocks;
  return cuv_cuda_launch(worker, &launch, &parameters, error);
}

const struct CuvTransposeSteps cuv_cuda_transpose = {move_planes};
