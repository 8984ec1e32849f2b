#include "bench/bilateral.h"
#include "bench/npp-peer.h"

static gboolean filter(const BenchCall *call, GError **error) {
  const CuvPlane *in = &call->in.planes[0], *out = &call->out.planes[0];
  float space = MAX(call->option / 2.0F, 1), color = BENCH_BILATERAL_SIGMA_COLOR;
  NppiPoint origin = {0, 0};
#define FILTER(type)                                                                               \
  BENCH_NPP_CALL(call, error, nppiFilterBilateralGaussBorder_##type##_Ctx, (void *)in->data,       \
                 in->stride, bench_npp_size(in), origin, (void *)out->data, out->stride,           \
                 bench_npp_size(in), call->option, 1, (color * color), (space * space),            \
                 NPP_BORDER_REPLICATE)
  switch (in->pixel_bytes) {
  case 1:
    return FILTER(8u_C1R);
  case 2:
    return FILTER(16u_C1R);
  default:
    return FILTER(8u_C3R);
  }
}

const BenchPeer bench_bilateral_npp = {"NPP", filter};
