/* NPP's statistics fail with error -1000, so it is timed without them: less work than ours. */
#include "bench/label.h"
#include "bench/npp-peer.h"

static gboolean label(const BenchCall *call, GError **error) {
  const CuvPlane *in = &call->in.planes[0];
  NppiSize size = bench_npp_size(in);
  int pixels = (int)cuv_plane_pixels(in), label_step = in->width * (int)sizeof(Npp32u);
  int to_label, to_compress, count;
  if (!bench_npp_check(nppiLabelMarkersUFGetBufferSize_32u_C1R(size, &to_label),
                       "nppiLabelMarkersUFGetBufferSize", error) ||
      !bench_npp_check(nppiCompressMarkerLabelsGetBufferSize_32u_C1R(pixels, &to_compress),
                       "nppiCompressMarkerLabelsGetBufferSize", error))
    return FALSE;
  Npp8u *mask = bench_scratch(call, "npp.mask", pixels);
  Npp32u *labels = bench_scratch(call, "npp.labels", pixels * sizeof *labels);
  Npp8u *buffer = bench_scratch(call, "npp.buffer", MAX(to_label, to_compress));
  return BENCH_NPP_CALL(call, error, nppiCompareC_16u_C1R_Ctx, (const Npp16u *)in->data, in->stride,
                        call->option, mask, in->width, size, NPP_CMP_GREATER_EQ) &&
         BENCH_NPP_CALL(call, error, nppiLabelMarkersUF_8u32u_C1R_Ctx, mask, in->width, labels,
                        label_step, size, nppiNormInf, buffer) &&
         BENCH_NPP_CALL(call, error, nppiCompressMarkerLabelsUF_32u_C1IR_Ctx, labels, label_step,
                        size, pixels, &count, buffer) &&
         bench_wait(call, error);
}

const BenchPeer bench_label_npp = {"NPP, labels only", label};
