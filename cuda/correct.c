#include "ops/correct.h"
#include "cuda/correct.h"
#include "cuda/launch.h"

CUV_DECLARE_FATBIN(correct);
CUV_DECLARE_FATBIN(correct_repair);

static gboolean run_pass(CuvWorker *worker, const CuvCorrectPass *pass, GError **error) {
  /* By the samples' bytes, and whether there is a flat field. */
  static const char *const kernels[2][2] = {{"correct_offset_8", "correct_gain_8"},
                                            {"correct_offset_16", "correct_gain_16"}};
  const CuvPlane *out = &pass->out;
  gboolean is_aligned = ((uintptr_t)out->data | out->stride) % CUV_CORRECT_GROUP_BYTES == 0;
  int most_lead = is_aligned ? 0 : CUV_CORRECT_GROUP_BYTES - out->pixel_bytes;
  CuvCorrectGrid grid = {
      *pass, cuv_divide_up(most_lead + cuv_plane_row_bytes(out), CUV_CORRECT_GROUP_BYTES)};
  CuvLaunch launch = {cuv_fatbin_correct,
                      kernels[out->pixel_bytes - 1][pass->response.data != NULL],
                      cuv_divide_up((int64_t)grid.groups_in_row * out->height, CUV_CORRECT_THREADS),
                      CUV_CORRECT_THREADS};
  return cuv_cuda_launch(worker, &launch, &grid, error);
}

static gboolean repair_by_index(CuvWorker *worker, const CuvRepair *repair, GError **error) {
  CuvLaunch index = {cuv_fatbin_correct_repair, "correct_index_rim", 1, CUV_RIM_INDEX_THREADS};
  CuvLaunch look_up = {cuv_fatbin_correct_repair, "correct_repair_by_index",
                       cuv_divide_up(repair->n_deep, CUV_REPAIR_THREADS), CUV_REPAIR_THREADS};
  return cuv_cuda_launch(worker, &index, repair, error) &&
         cuv_cuda_launch(worker, &look_up, repair, error);
}

static gboolean run_repair(CuvWorker *worker, const CuvRepair *repair, GError **error) {
  gboolean needs_index = repair->most_sources > CUV_REPAIR_FEW_SOURCES;
  CuvRepair direct = *repair;
  direct.n_deep = needs_index ? 0 : repair->n_deep;
  CuvLaunch launch = {cuv_fatbin_correct_repair, "correct_repair",
                      cuv_divide_up(direct.n_deep, CUV_REPAIR_WARPS) +
                          cuv_divide_up(direct.n_shallow, CUV_REPAIR_THREADS),
                      CUV_REPAIR_THREADS, .starts_early = TRUE};
  return cuv_cuda_launch(worker, &launch, &direct, error) &&
         (!needs_index || repair_by_index(worker, repair, error));
}

const struct CuvCorrectSteps cuv_cuda_correct = {run_pass, run_repair};
