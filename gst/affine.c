#include "gst/affine.h"

#include <gst/video/video.h>
#include <math.h>

gboolean cuv_affine_is_identity(const CuvAffine *map) {
  return map->xx == 1 && map->xy == 0 && map->x0 == 0 && map->yx == 0 && map->yy == 1 &&
         map->y0 == 0;
}

CuvAffine cuv_affine_then(const CuvAffine *first, const CuvAffine *second) {
  return (CuvAffine){.xx = second->xx * first->xx + second->xy * first->yx,
                     .xy = second->xx * first->xy + second->xy * first->yy,
                     .x0 = second->xx * first->x0 + second->xy * first->y0 + second->x0,
                     .yx = second->yx * first->xx + second->yy * first->yx,
                     .yy = second->yx * first->xy + second->yy * first->yy,
                     .y0 = second->yx * first->x0 + second->yy * first->y0 + second->y0,
                     .assumes_borders = first->assumes_borders || second->assumes_borders};
}

CuvAffine cuv_affine_of_orientation(CuvOrientation orientation, int in_width, int in_height) {
  double x_sign = orientation.mirror_x ? -1 : 1, x_shift = orientation.mirror_x ? in_width : 0;
  double y_sign = orientation.mirror_y ? -1 : 1, y_shift = orientation.mirror_y ? in_height : 0;
  if (orientation.swap_axes)
    return (CuvAffine){.xy = y_sign, .x0 = y_shift, .yx = x_sign, .y0 = x_shift};
  return (CuvAffine){.xx = x_sign, .x0 = x_shift, .yy = y_sign, .y0 = y_shift};
}

/* Before 1.28 videoscale does not say where it put the picture. Unless add-borders is off, it keeps
 * the picture's shape, and fills the rest of the frame with even borders. */
static CuvAffine of_scaling(const GstVideoInfo *in, const GstVideoInfo *out) {
  /* Or a whole number that came out a little low would be rounded down. */
  const double slack = 1e-9;
  double shape =
      (double)in->width * in->par_n * out->par_d / ((double)in->height * in->par_d * out->par_n);
  int width = out->width, height = fmin(width / shape + slack, G_MAXINT);
  if (height > out->height) {
    height = out->height;
    width = height * shape + slack;
  }
  int left = (out->width - width) / 2, top = (out->height - height) / 2;
  return (CuvAffine){.xx = (double)width / in->width,
                     .x0 = left,
                     .yy = (double)height / in->height,
                     .y0 = top,
                     .assumes_borders = left > 0 || top > 0};
}

#if GST_CHECK_VERSION(1, 28, 0)
/* The shift in a matrix's row, whose results span `length`. videoflip mirrors about the last
 * pixel's index, and not about the frame's edge. */
static float shift_of(const float *row, int length) {
  gboolean mirrors_indices = row[0] + row[1] == -1 && row[2] == length - 1;
  return mirrors_indices ? row[2] + 1 : row[2];
}

/* The matrix works between the corners of the two rectangles. */
static gboolean of_matrix(const GstVideoMetaTransformMatrix *move, CuvAffine *map) {
  const float *x = move->matrix[0], *y = move->matrix[1], *w = move->matrix[2];
  GstVideoRectangle in = move->in_rectangle, out = move->out_rectangle;
  CuvAffine from_corner = {.xx = 1, .x0 = -in.x, .yy = 1, .y0 = -in.y};
  CuvAffine onward = {.xx = x[0],
                      .xy = x[1],
                      .x0 = shift_of(x, out.w) + out.x,
                      .yx = y[0],
                      .yy = y[1],
                      .y0 = shift_of(y, out.h) + out.y};
  *map = cuv_affine_then(&from_corner, &onward);
  return w[0] == 0 && w[1] == 0 && w[2] == 1;
}
#endif

gboolean cuv_affine_of_meta_transform(GQuark type, gconstpointer data, CuvAffine *map) {
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
    const GstVideoMetaTransform *scale = data;
    *map = of_scaling(scale->in_info, scale->out_info);
    return TRUE;
  }
#if GST_CHECK_VERSION(1, 28, 0)
  if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type))
    return of_matrix(data, map);
#endif
  *map = CUV_AFFINE_IDENTITY;
  return GST_META_TRANSFORM_IS_COPY(type);
}
