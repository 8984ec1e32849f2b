#include "ops/levels.h"
#include "cuda/launch.h"
#include "cuda/levels.h"

CUV_DECLARE_FATBIN(levels_choose);
CUV_DECLARE_FATBIN(levels_paint);

static gboolean choose(CuvWorker *worker, const CuvLevelsChoice *choice, CuvLevelsState *state,
                       GError **error) {
  /* The frame is complete once the first kernel starts, so painting may read it early. */
  CuvLaunch launch = {cuv_fatbin_levels_choose, choice->is_curved ? "levels_curve" : "levels_ramp",
                      1, choice->is_curved ? CUV_CURVE_THREADS : CUV_SHADES,
                      .starts_early = cuv_needs_tally(choice)};
  return cuv_cuda_launch(worker, &launch, &(CuvChoiceParameters){state, *choice}, error);
}

static bool has_aligned_rows(const CuvPlane *plane, int64_t vector_pixels) {
  return ((uintptr_t)plane->data | plane->stride) % (vector_pixels * plane->pixel_bytes) == 0;
}

static bool is_aligned(const CuvLevelsPlanes *planes) {
  return planes->in.width % CUV_PAINT_GROUP == 0 &&
         has_aligned_rows(&planes->in, CUV_PAINT_GROUP) &&
         has_aligned_rows(&planes->out, CUV_PAINT_GROUP) &&
         (!planes->chroma.data || has_aligned_rows(&planes->chroma, CUV_PAINT_GROUP / 2));
}

static int64_t count_groups_in_row(const CuvLevelsPlanes *planes) {
  gboolean has_lead = !planes->chroma.data && !has_aligned_rows(&planes->out, CUV_PAINT_GROUP);
  return cuv_divide_up((int64_t)planes->out.width + (has_lead ? CUV_PAINT_GROUP - 1 : 0),
                       CUV_PAINT_GROUP);
}

static gboolean paint(CuvWorker *worker, const CuvLevelsPlanes *planes, const CuvLevelsState *state,
                      bool is_curved, GError **error) {
  static const char *const kernels[2][3] = {
      {"levels_8_to_gray", "levels_8_to_rgb", "levels_8_to_nv12"},
      {"levels_16_to_gray", "levels_16_to_rgb", "levels_16_to_nv12"}};
  int output = planes->chroma.data ? 2 : planes->out.pixel_bytes > 1;
  int64_t groups_in_row = count_groups_in_row(planes);
  int64_t groups = groups_in_row * (planes->chroma.data ? planes->chroma : planes->out).height;
  CuvPaintParameters parameters = {
      *planes,           state, groups_in_row, groups, UINT64_MAX / groups_in_row, is_curved,
      is_aligned(planes)};
  CuvLaunch launch = {cuv_fatbin_levels_paint, kernels[planes->in.pixel_bytes - 1][output],
                      cuv_divide_up(groups, (int64_t)CUV_PAINT_THREADS * CUV_PAINT_THREAD_GROUPS),
                      CUV_PAINT_THREADS, .starts_early = TRUE};
  return cuv_cuda_launch(worker, &launch, &parameters, error);
}

static gboolean show(CuvWorker *worker, const CuvLevelsChoice *choice,
                     const CuvLevelsPlanes *planes, CuvLevelsState *state, GError **error) {
  return choose(worker, choice, state, error) &&
         paint(worker, planes, state, choice->is_curved, error);
}

const struct CuvLevelsSteps cuv_cuda_levels = {show};
