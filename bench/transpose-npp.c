#include "bench/npp-peer.h"
#include "bench/transpose.h"

static NppiAxis mirror_axis(const CuvOrientation *orientation) {
  if (!orientation->mirror_x)
    return NPP_HORIZONTAL_AXIS;
  return orientation->mirror_y ? NPP_BOTH_AXIS : NPP_VERTICAL_AXIS;
}

static gboolean turn_plane(const BenchCall *call, const CuvPlane *in, const CuvPlane *out,
                           GError **error) {
  const CuvOrientation *orientation = call->settings;
  NppiAxis axis = mirror_axis(orientation);
#define PLANES (void *)in->data, in->stride, (void *)out->data, out->stride, bench_npp_size(in)
#define TURN(type)                                                                                 \
  (orientation->swap_axes ? BENCH_NPP_CALL(call, error, nppiTranspose_##type##_Ctx, PLANES)        \
                          : BENCH_NPP_CALL(call, error, nppiMirror_##type##_Ctx, PLANES, axis))
  switch (in->pixel_bytes) {
  case 1:
    return TURN(8u_C1R);
  case 2:
    return TURN(16u_C1R);
  case 3:
    return TURN(8u_C3R);
  default:
    return TURN(8u_C4R);
  }
}

static gboolean turn(const BenchCall *call, GError **error) {
  for (int i = 0; i < call->in.n_planes; i++)
    if (!turn_plane(call, &call->in.planes[i], &call->out.planes[i], error))
      return FALSE;
  return TRUE;
}

const BenchPeer bench_transpose_npp = {"NPP", turn};
