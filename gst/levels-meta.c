#include "gst/levels-meta.h"

typedef struct {
  GstMeta meta;
  GstBuffer *legend;
  CuvPalette palette;
} LevelsMeta;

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
  static const char *tags[] = {NULL};
  return (gpointer)gst_meta_register(gst_meta_api_type_register("CuvLevelsMetaAPI", tags),
                                     "CuvLevelsMeta", sizeof(LevelsMeta), init_meta, free_meta,
                                     transform_meta);
}

static const GstMetaInfo *meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_meta, NULL);
}

GType cuv_levels_meta_api_get_type(void) {
  return meta_info()->api;
}

void cuv_buffer_add_levels(GstBuffer *buffer, GstBuffer *legend, CuvPalette palette) {
  gst_buffer_add_meta(buffer, meta_info(), &(LevelsMeta){.legend = legend, .palette = palette});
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
