#include "gst/metas.h"

#include "gst/levels-meta.h"
#include "gst/result-meta.h"

/* Asking for one tag needs its quark, which costs more to look up than this. */
static gboolean has_tag(const GstMeta *meta, const char *tag) {
  const char *const *tags = gst_meta_api_type_get_tags(meta->info->api);
  return tags && g_strv_contains(tags, tag);
}

static gboolean describes_memory(const GstMeta *meta) {
  GType api = meta->info->api;
  return has_tag(meta, GST_META_TAG_MEMORY_STR) || api == GST_VIDEO_CROP_META_API_TYPE ||
         api == GST_PARENT_BUFFER_META_API_TYPE;
}

static gboolean has_geometry(const GstMeta *meta) {
  return has_tag(meta, GST_META_TAG_VIDEO_SIZE_STR) ||
         has_tag(meta, GST_META_TAG_VIDEO_ORIENTATION_STR);
}

static gboolean describes_colors(const GstMeta *meta) {
  return has_tag(meta, GST_META_TAG_VIDEO_COLORSPACE_STR) ||
         meta->info->api == cuv_levels_meta_api_get_type();
}

static CuvRect orient(const CuvMetaRoute *route, CuvRect rect) {
  return cuv_orient_rect(route->shape->orientation, rect, route->in->width, route->in->height);
}

static gpointer copy_structure(gconstpointer structure, gpointer unused) {
  return gst_structure_copy(structure);
}

static void move_region(const CuvMetaRoute *route, const GstVideoRegionOfInterestMeta *from,
                        GstBuffer *to) {
  /* A box that overhangs the frame would get a negative position, which the meta cannot hold. */
  guint x = MIN(from->x, (guint)route->in->width), y = MIN(from->y, (guint)route->in->height);
  CuvRect box = orient(route, (CuvRect){x, y, MIN(from->w, route->in->width - x),
                                        MIN(from->h, route->in->height - y)});
  GstVideoRegionOfInterestMeta *moved = gst_buffer_add_video_region_of_interest_meta_id(
      to, from->roi_type, box.x, box.y, box.width, box.height);
  moved->id = from->id;
  moved->parent_id = from->parent_id;
  moved->params = g_list_copy_deep(from->params, copy_structure, NULL);
}

/* Before 1.28 other people's metas cannot be told of a turn, so they are dropped. */
static void move_meta(const CuvMetaRoute *route, GstMeta *meta, GstBuffer *from, GstBuffer *to) {
  CuvAffine step =
      cuv_affine_of_orientation(route->shape->orientation, route->in->width, route->in->height);
  if (meta->info->api == cuv_placement_meta_api_get_type()) {
    cuv_buffer_add_moved_placement(to, (CuvPlacementMeta *)meta, &step);
  } else if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
    move_region(route, (GstVideoRegionOfInterestMeta *)meta, to);
  } else {
#if GST_CHECK_VERSION(1, 28, 0)
    GstVideoMetaTransformMatrix move = {
        .in_info = route->in,
        .in_rectangle = {0, 0, route->in->width, route->in->height},
        .out_info = route->out,
        .out_rectangle = {0, 0, route->out->width, route->out->height},
        .matrix = {{step.xx, step.xy, step.x0}, {step.yx, step.yy, step.y0}, {0, 0, 1}}};
    meta->info->transform_func(to, meta, from, gst_video_meta_transform_matrix_get_quark(), &move);
#endif
  }
}

static void forward_meta(const CuvMetaRoute *route, GstMeta *meta, GstBuffer *from, GstBuffer *to) {
  const CuvShape *shape = route->shape;
  if (!meta->info->transform_func || describes_memory(meta) ||
      (shape->formats && describes_colors(meta)) || (shape->own_width && has_geometry(meta)))
    return;
  if (!cuv_orientation_is_identity(shape->orientation) && has_geometry(meta)) {
    move_meta(route, meta, from, to);
    return;
  }
  GstMetaTransformCopy whole = {.region = FALSE, .size = -1};
  meta->info->transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
}

static void mark_visible(const CuvMetaRoute *route, GstBuffer *to) {
  if (route->shape->own_width ||
      (route->visible.width == route->in->width && route->visible.height == route->in->height))
    return;
  CuvRect window = orient(route, route->visible);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(to);
  crop->x = window.x;
  crop->y = window.y;
  crop->width = window.width;
  crop->height = window.height;
}

void cuv_forward_metas(const CuvMetaRoute *route, GstBuffer *from, GstBuffer *to) {
  gst_buffer_copy_into(to, from, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  gpointer state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta(from, &state));)
    forward_meta(route, meta, from, to);
  mark_visible(route, to);
}
