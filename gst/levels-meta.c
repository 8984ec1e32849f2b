#include "gst/levels-meta.h"

typedef struct {
  GstMeta meta;
  GstBuffer *legend;
  CuvPalette palette;
} LevelsMeta;

static gpointer register_api(gpointer unused) {
  static const char *tags[] = {NULL};
  return GSIZE_TO_POINTER(gst_meta_api_type_register("CuvLevelsMetaAPI", tags));
}

GType cuv_levels_meta_api_get_type(void) {
  static GOnce once = G_ONCE_INIT;
  return GPOINTER_TO_SIZE(g_once(&once, register_api, NULL));
}

static gboolean init_meta(GstMeta *meta, gpointer original, GstBuffer *buffer) {
  const LevelsMeta *from = original;
  ((LevelsMeta *)meta)->legend = gst_buffer_ref(from->legend);
  ((LevelsMeta *)meta)->palette = from->palette;
  return TRUE;
}

static void free_meta(GstMeta *meta, GstBuffer *buffer) {
  gst_buffer_unref(((LevelsMeta *)meta)->legend);
}

static gboolean transform_meta(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data) {
  return gst_buffer_add_meta(to, meta->info, meta) != NULL;
}

static gpointer register_meta(gpointer unused) {
  return (gpointer)gst_meta_register(cuv_levels_meta_api_get_type(), "CuvLevelsMeta",
                                     sizeof(LevelsMeta), init_meta, free_meta, transform_meta);
}

void cuv_buffer_add_levels(GstBuffer *buffer, GstBuffer *legend, CuvPalette palette) {
  static GOnce info = G_ONCE_INIT;
  gst_buffer_add_meta(buffer, g_once(&info, register_meta, NULL),
                      &(LevelsMeta){.legend = legend, .palette = palette});
}

/* Not with gst_buffer_extract(), which crashes when a map fails. */
gboolean cuv_legend_read(GstBuffer *buffer, CuvLegend *legend) {
  GstMapInfo map;
  if (!gst_memory_map(gst_buffer_peek_memory(buffer, 0), &map, GST_MAP_READ))
    return FALSE;
  memcpy(legend, map.data, sizeof *legend);
  gst_memory_unmap(map.memory, &map);
  return TRUE;
}

gboolean cuv_buffer_get_color_scale(GstBuffer *buffer, CuvColorScale *scale) {
  const LevelsMeta *meta =
      (LevelsMeta *)gst_buffer_get_meta(buffer, cuv_levels_meta_api_get_type());
  CuvLegend legend;
  if (!meta || !cuv_legend_read(meta->legend, &legend))
    return FALSE;
  scale->lower = (double)legend.window.lower / CUV_ONE_COUNT;
  scale->upper = (double)legend.window.upper / CUV_ONE_COUNT;
  const CuvColor *colors = cuv_palette_colors(meta->palette);
  for (int i = 0; i < CUV_SHADES; i++)
    scale->colors[i] = colors[legend.shades[i]];
  return TRUE;
}
