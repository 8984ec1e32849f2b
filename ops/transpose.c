#include "ops/transpose.h"

static CuvPlane upside_down(CuvPlane plane) {
  plane.data = cuv_plane_row(&plane, plane.height - 1);
  plane.stride = -plane.stride;
  return plane;
}

static CuvMove plan_move(CuvOrientation orientation, CuvPlane in, CuvPlane out) {
  if (orientation.mirror_y)
    in = upside_down(in);
  if (orientation.swap_axes)
    return (CuvMove){in, orientation.mirror_x ? upside_down(out) : out, CUV_MOVE_SWAP};
  return (CuvMove){in, out, orientation.mirror_x ? CUV_MOVE_REVERSE : CUV_MOVE_COPY};
}

gboolean cuv_transpose(CuvWorker *worker, CuvOrientation orientation, const CuvImage *in,
                       const CuvImage *out, GError **error) {
  CuvRect whole = {0, 0, in->width, in->height};
  CuvRect turned = cuv_orient_rect(orientation, whole, in->width, in->height);
  if (out->format != in->format || out->width != turned.width || out->height != turned.height)
    return cuv_fail(error, CUV_ERROR_FRAME, "The %dx%d %s frame turns into %dx%d, not %dx%d %s",
                    in->width, in->height, cuv_format_info(in->format)->name, turned.width,
                    turned.height, out->width, out->height, cuv_format_info(out->format)->name);
  CuvMove moves[CUV_MAX_PLANES];
  for (int i = 0; i < in->n_planes; i++)
    moves[i] = plan_move(orientation, in->planes[i], out->planes[i]);
  return worker->device->operations->transpose->move(worker, moves, in->n_planes, error);
}
