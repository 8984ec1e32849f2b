#include "ops/levels.h"
#include "cuda/launch.h"
#include "cuda/levels.h"

CUV_DECLARE_FATBIN(levels_choose);
CUV_DECLARE_FATBIN(levels_paint);

static gboolean choose(CuvWorker *worker, const CuvLevelsChoice *choice, CuvLevelsState *state,
                       GError **error) {
  /* Painting reads the frame before it waits. So this may start early only behind the tally, which
   * has itself waited for the frame. */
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

static const char *paint_kernel(const CuvLevelsPlanes *planes) {
  gboolean is_deep = planes->in.pixel_bytes == 2;
  if (planes->chroma.data)
    return is_deep ? "levels_16_to_nv12" : "levels_8_to_nv12";
  if (planes->out.pixel_bytes > 1)
    return is_deep ? "levels_16_to_rgb" : "levels_8_to_rgb";
  return is_deep ? "levels_16_to_gray" : "levels_8_to_gray";
}

static gboolean paint(CuvWorker *worker, const CuvLevelsPlanes *planes, const CuvLevelsState *state,
                      bool is_curved, GError **error) {
  int64_t groups_in_row = count_groups_in_row(planes);
  int64_t groups = groups_in_row * (planes->chroma.data ? planes->chroma : planes->out).height;
  CuvPaintParameters parameters = {.planes = *planes,
                                   .state = state,
                                   .groups_in_row = groups_in_row,
                                   .groups = groups,
                                   .rows_in_group = UINT64_MAX / groups_in_row,
                                   .is_curved = is_curved,
                                   .is_aligned = is_aligned(planes)};
  CuvLaunch launch = {cuv_fatbin_levels_paint, paint_kernel(planes),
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
