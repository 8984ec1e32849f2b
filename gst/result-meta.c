#include "gst/result-meta.h"

#include <gst/video/video.h>
#include <math.h>

static const CuvAffine identity = {.xx = 1, .yy = 1};

/* These two serve both metas, which start alike. */
static gboolean init_meta(GstMeta *meta, gpointer result, GstBuffer *buffer) {
  ((CuvResultMeta *)meta)->result = cuv_result_ref(result);
  return TRUE;
}

static void free_meta(GstMeta *meta, GstBuffer *buffer) {
  cuv_result_unref(((CuvResultMeta *)meta)->result);
}

static gboolean transform_result(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                                 gpointer data) {
  return gst_buffer_add_meta(to, meta->info, ((CuvResultMeta *)meta)->result) != NULL;
}

/* Before 1.28 videoscale does not say where it put the picture. Unless add-borders is off, it keeps
 * the picture's shape, and fills the rest of the frame with even borders. */
static CuvAffine find_scaling(const GstVideoInfo *in, const GstVideoInfo *out) {
  double shape =
      (double)in->width * in->par_n * out->par_d / ((double)in->height * in->par_d * out->par_n);
  int width = out->width, height = fmin(width / shape + 1e-9, G_MAXINT);
  if (height > out->height) {
    height = out->height;
    width = height * shape + 1e-9;
  }
  return (CuvAffine){.xx = (double)width / in->width,
                     .x0 = (out->width - width) >> 1,
                     .yy = (double)height / in->height,
                     .y0 = (out->height - height) >> 1};
}

static gboolean find_step(GQuark type, gpointer data, CuvAffine *step) {
  *step = identity;
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
    const GstVideoMetaTransform *scale = data;
    *step = find_scaling(scale->in_info, scale->out_info);
    step->assumes_borders = step->x0 > 0 || step->y0 > 0;
    return TRUE;
  }
#if GST_CHECK_VERSION(1, 28, 0)
  if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type)) {
    const GstVideoMetaTransformMatrix *move = data;
    const float(*m)[3] = move->matrix;
    GstVideoRectangle in = move->in_rectangle, out = move->out_rectangle;
    /* videoflip mirrors about the last pixel's index, and not about the frame's edge. */
    float x0 = m[0][2] + (m[0][0] + m[0][1] == -1 && m[0][2] == out.w - 1);
    float y0 = m[1][2] + (m[1][0] + m[1][1] == -1 && m[1][2] == out.h - 1);
    *step = (CuvAffine){m[0][0], m[0][1], x0 + out.x, m[1][0], m[1][1], y0 + out.y};
    step->x0 -= step->xx * in.x + step->xy * in.y;
    step->y0 -= step->yx * in.x + step->yy * in.y;
    return m[2][0] == 0 && m[2][1] == 0 && m[2][2] == 1;
  }
#endif
  return GST_META_TRANSFORM_IS_COPY(type);
}

gboolean cuv_meta_transform_keeps_place(GQuark type, gpointer data) {
  CuvAffine step;
  return find_step(type, data, &step) && step.xx == 1 && step.yy == 1 && step.xy == 0 &&
         step.yx == 0 && step.x0 == 0 && step.y0 == 0;
}

static gboolean transform_placement(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                                    gpointer data) {
  CuvAffine step;
  if (!find_step(type, data, &step))
    return FALSE;
  cuv_buffer_add_moved_placement(to, (CuvPlacementMeta *)meta, &step);
  return TRUE;
}

static gpointer register_result_meta(gpointer unused) {
  static const char *tags[] = {NULL};
  return (gpointer)gst_meta_register(gst_meta_api_type_register("CuvResultMetaAPI", tags),
                                     "CuvResultMeta", sizeof(CuvResultMeta), init_meta, free_meta,
                                     transform_result);
}

static gpointer register_placement_meta(gpointer unused) {
  static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                               GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  return (gpointer)gst_meta_register(gst_meta_api_type_register("CuvPlacementMetaAPI", tags),
                                     "CuvPlacementMeta", sizeof(CuvPlacementMeta), init_meta,
                                     free_meta, transform_placement);
}

static const GstMetaInfo *result_meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_result_meta, NULL);
}

static const GstMetaInfo *placement_meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_placement_meta, NULL);
}

GType cuv_result_meta_api_get_type(void) {
  return result_meta_info()->api;
}

GType cuv_placement_meta_api_get_type(void) {
  return placement_meta_info()->api;
}

static void add_placement(GstBuffer *buffer, CuvResult *result, CuvAffine to_present) {
  GstMeta *meta = gst_buffer_add_meta(buffer, placement_meta_info(), result);
  ((CuvPlacementMeta *)meta)->to_present = to_present;
}

void cuv_buffer_add_result(GstBuffer *buffer, CuvResult *result, gboolean placed) {
  gst_buffer_add_meta(buffer, result_meta_info(), result);
  if (placed)
    add_placement(buffer, result, identity);
}

CuvResult *cuv_buffer_next_result(GstBuffer *buffer, gpointer *state) {
  GstMeta *meta = gst_buffer_iterate_meta_filtered(buffer, state, cuv_result_meta_api_get_type());
  return meta ? ((CuvResultMeta *)meta)->result : NULL;
}

void cuv_buffer_add_moved_placement(GstBuffer *buffer, const CuvPlacementMeta *from,
                                    const CuvAffine *step) {
  const CuvAffine *old = &from->to_present;
  add_placement(buffer, from->result,
                (CuvAffine){.xx = step->xx * old->xx + step->xy * old->yx,
                            .xy = step->xx * old->xy + step->xy * old->yy,
                            .x0 = step->xx * old->x0 + step->xy * old->y0 + step->x0,
                            .yx = step->yx * old->xx + step->yy * old->yx,
                            .yy = step->yx * old->xy + step->yy * old->yy,
                            .y0 = step->yx * old->x0 + step->yy * old->y0 + step->y0,
                            .assumes_borders = step->assumes_borders || old->assumes_borders});
}

CuvAffine cuv_affine_of_orientation(CuvOrientation orientation, int in_width, int in_height) {
  double x_sign = orientation.mirror_x ? -1 : 1, x_shift = orientation.mirror_x ? in_width : 0;
  double y_sign = orientation.mirror_y ? -1 : 1, y_shift = orientation.mirror_y ? in_height : 0;
  if (orientation.swap_axes)
    return (CuvAffine){0, y_sign, y_shift, x_sign, 0, x_shift};
  return (CuvAffine){x_sign, 0, x_shift, 0, y_sign, y_shift};
}
