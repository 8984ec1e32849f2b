#include "tests/stress/witness.h"

#define META_NAME "StressWitness"

typedef struct {
  const char *path;
  WitnessWay way;
} Witness;

GstPad *pad_called(GstElement *pipeline, const char *path) {
  g_auto(GStrv) names = g_strsplit(path, ".", 2);
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), names[0]);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, names[1]);
  return pad;
}

GstSample *sample_at(GstPad *pad, GstBuffer *buffer) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
  const GstSegment *segment = NULL;
  /* A flush from another thread may just have taken it away. */
  if (event)
    gst_event_parse_segment(event, &segment);
  return gst_sample_new(buffer, caps, segment, NULL);
}

Picture *picture_of_sample(GstSample *sample) {
  return picture_of_buffer(gst_sample_get_buffer(sample), gst_sample_get_caps(sample));
}

GBytes *bytes_of_buffer(GstBuffer *buffer) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return NULL;
  GBytes *bytes = g_bytes_new(map.data, map.size);
  gst_buffer_unmap(buffer, &map);
  return bytes;
}

static GstPadProbeReturn attach(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  const Witness *witness = data;
  GstBuffer *buffer = info->data = gst_buffer_make_writable(info->data);
  g_autoptr(GstBuffer) kept =
      witness->way == WITNESS_COPIES ? gst_buffer_copy_deep(buffer) : gst_buffer_copy(buffer);
  g_autoptr(GstSample) sample = kept ? sample_at(pad, kept) : NULL;
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, META_NAME);
  gst_structure_set(
      gst_custom_meta_get_structure(meta ? meta : gst_buffer_add_custom_meta(buffer, META_NAME)),
      witness->path, GST_TYPE_SAMPLE, sample, NULL);
  return GST_PAD_PROBE_OK;
}

static gpointer register_meta(gpointer unused) {
  return (gpointer)gst_meta_register_custom(META_NAME, (const char *[]){NULL}, NULL, NULL, NULL);
}

void witness_at(GstElement *pipeline, const char *path, WitnessWay way) {
  static GOnce once = G_ONCE_INIT;
  g_once(&once, register_meta, NULL);
  gst_pad_add_probe(pad_called(pipeline, path), GST_PAD_PROBE_TYPE_BUFFER, attach,
                    g_memdup2(&(Witness){path, way}, sizeof(Witness)), g_free);
}

GstSample *witnessed(GstSample *later, const char *path) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(gst_sample_get_buffer(later), META_NAME);
  g_assert_nonnull(meta);
  return gst_value_get_sample(gst_structure_get_value(gst_custom_meta_get_structure(meta), path));
}
