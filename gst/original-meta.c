#include "gst/original-meta.h"

#include "gst/affine.h"

typedef struct {
  GstMeta meta;
  CuvOriginal original;
} OriginalMeta;

static gboolean init_meta(GstMeta *meta, gpointer original, GstBuffer *buffer) {
  OriginalMeta *self = (OriginalMeta *)meta;
  self->original = *(const CuvOriginal *)original;
  gst_buffer_ref(self->original.buffer);
  return TRUE;
}

static void free_meta(GstMeta *meta, GstBuffer *buffer) {
  gst_buffer_unref(((OriginalMeta *)meta)->original.buffer);
}

static gboolean transform_meta(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data) {
  CuvAffine step;
  if (!cuv_affine_of_meta_transform(type, data, &step) || !cuv_affine_is_identity(&step))
    return FALSE;
  cuv_buffer_add_original(to, &((OriginalMeta *)meta)->original);
  return TRUE;
}

static gpointer register_meta(gpointer unused) {
  static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                               GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  return (gpointer)gst_meta_register(gst_meta_api_type_register("CuvOriginalMetaAPI", tags),
                                     "CuvOriginalMeta", sizeof(OriginalMeta), init_meta, free_meta,
                                     transform_meta);
}

static const GstMetaInfo *meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_meta, NULL);
}

void cuv_buffer_add_original(GstBuffer *buffer, const CuvOriginal *original) {
  if (!cuv_buffer_get_original(buffer))
    gst_buffer_add_meta(buffer, meta_info(), (gpointer)original);
}

const CuvOriginal *cuv_buffer_get_original(GstBuffer *buffer) {
  const OriginalMeta *meta = (OriginalMeta *)gst_buffer_get_meta(buffer, meta_info()->api);
  return meta ? &meta->original : NULL;
}
