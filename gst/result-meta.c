#include "gst/result-meta.h"

#include <gst/video/video.h>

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

static gboolean transform_placement(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                                    gpointer data) {
  CuvAffine step;
  if (!cuv_affine_of_meta_transform(type, data, &step))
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
    add_placement(buffer, result, CUV_AFFINE_IDENTITY);
}

CuvResult *cuv_buffer_next_result(GstBuffer *buffer, gpointer *state) {
  GstMeta *meta = gst_buffer_iterate_meta_filtered(buffer, state, cuv_result_meta_api_get_type());
  return meta ? ((CuvResultMeta *)meta)->result : NULL;
}

void cuv_buffer_add_moved_placement(GstBuffer *buffer, const CuvPlacementMeta *from,
                                    const CuvAffine *step) {
  add_placement(buffer, from->result, cuv_affine_then(&from->to_present, step));
}
