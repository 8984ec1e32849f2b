/* visionoverlay draws the results on each buffer into its picture.
 *
 *   gst-launch-1.0 visiontestsrc ! cudahistogram ! cudalabel threshold=9000 ! \
 *       cudalevels palette=iron ! visionoverlay ! videoconvert ! autovideosink
 *
 * This file gathers the results into a sheet (overlay-sheet.h). Marks and then panels are drawn
 * from that, and last the labels, which keep clear of both.
 */
#include "elements/overlay-marks.h"
#include "elements/overlay-panels.h"
#include "gst/errors.h"
#include "gst/options.h"
#include "gst/plugin.h"
#include "gst/stream.h"
#include "gst/video.h"
#include "ops/error.h"
#include "ops/memory.h"

#include <math.h>

typedef struct {
  GstBaseTransform parent;
  CuvOverlaySettings settings;
  CuvVideo video;
  GArray *results; /* Of CuvShownResult, during a frame. */
  CuvFont *font;
  CuvLabelLayer *labels;
  CuvMarks *marks;
  gboolean warned_of_placement, warned_of_source;
} VisionOverlay;
typedef GstBaseTransformClass VisionOverlayClass;

G_DEFINE_TYPE(VisionOverlay, cuv_overlay, GST_TYPE_BASE_TRANSFORM)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS(cuv_overlay_parent_class)
#define CAPS GST_VIDEO_CAPS_MAKE("{ RGBA, BGRx, BGRA, RGBx, ARGB, ABGR, xRGB, xBGR }")
#define DEFAULT_FONT "Sans"

enum {
  LEAST_TEXT_SIZE = 6,
  LEAST_AUTOMATIC_TEXT_SIZE = 9,
  MOST_TEXT_SIZE = 256,
};

#define PLACE(member) CUV_PLACE(CuvOverlaySettings, member)
#define SWITCH(name, member, text)                                                                 \
  { name, CUV_OPTION_BOOLEAN, PLACE(member), .fallback = TRUE, .help = (text) }

static const CuvOption options[] = {
    SWITCH("boxes", boxes, "Draw a box round each listed region"),
    SWITCH("contours", contours, "Draw regions' outlines, which cudalabel contours=true finds"),
    SWITCH("peaks", peaks,
           "Mark the greatest sample of each region and histogram, with its reading"),
    SWITCH("areas", areas, "Outline and name each measured area that is not the whole frame"),
    SWITCH("histogram", histogram, "Draw a histogram inset, with logarithmic heights"),
    SWITCH("color-bar", color_bar, "Draw the palette and window of cudalevels"),
    SWITCH("alarms", alarms, "Draw each alarm's state, and a red border while one is raised"),
    {"histogram-source", CUV_OPTION_TEXT, PLACE(histogram_source),
     .help = "The name of the inset's cudahistogram. Unset, it is the one with the most pixels"},
    {"max-labels", CUV_OPTION_INT, PLACE(max_labels), 0, 1024, 64,
     "The most names and readings that are written beside areas and peaks"},
    {"decimals", CUV_OPTION_INT, PLACE(decimals), -1, 9, -1,
     "Digits after the point in readings; -1 is enough to tell one count from the next"},
    {"font", CUV_OPTION_TEXT, PLACE(font), .fallback_text = DEFAULT_FONT,
     .help = "A Pango family and style, such as \"Monospace Bold\". text-size gives the size"},
    {"text-size", CUV_OPTION_INT, PLACE(text_size), 0, MOST_TEXT_SIZE, 0,
     "The font's size in pixels, at least 6, which lines and panels follow; 0 suits the frame"},
    {0},
};

static void *settings_of(GObject *object) {
  return &((VisionOverlay *)object)->settings;
}

/* Sets `found` if any element upstream of `pad` scales with no regard for the picture's shape. A
 * proxy pad leads into a bin, or out of it. */
static gboolean find_stretcher(GstElement *unused, GstPad *pad, gpointer found) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  g_autoptr(GstObject) owner = peer ? gst_pad_get_parent(peer) : NULL;
  if (owner && g_object_class_find_property(G_OBJECT_GET_CLASS(owner), "add-borders")) {
    gboolean add_borders;
    g_object_get(owner, "add-borders", &add_borders, NULL);
    *(gboolean *)found |= !add_borders;
  }
  if (peer && GST_IS_PROXY_PAD(peer)) {
    g_autoptr(GstPad) other_side = GST_PAD(gst_proxy_pad_get_internal(GST_PROXY_PAD(peer)));
    find_stretcher(NULL, other_side, found);
  } else if (owner) {
    gst_element_foreach_sink_pad(GST_ELEMENT(owner), find_stretcher, found);
  }
  return TRUE;
}

static gboolean can_trust(VisionOverlay *self, const CuvAffine *placement) {
  gboolean is_stretched = FALSE;
  if (placement->assumes_borders)
    gst_element_foreach_sink_pad(GST_ELEMENT(self), find_stretcher, &is_stretched);
  return !is_stretched;
}

static void place_result(VisionOverlay *self, const CuvPlacementMeta *meta, CuvRect visible) {
  for (guint i = 0; i < self->results->len; i++) {
    CuvShownResult *shown = &g_array_index(self->results, CuvShownResult, i);
    if (shown->result != meta->result)
      continue;
    shown->is_placed = can_trust(self, &meta->to_present);
    shown->to_canvas = meta->to_present;
    shown->to_canvas.x0 -= visible.x;
    shown->to_canvas.y0 -= visible.y;
  }
}

static void gather_results(VisionOverlay *self, GstBuffer *buffer, CuvRect visible) {
  g_array_set_size(self->results, 0);
  gpointer state = NULL;
  for (CuvShownResult shown = {0}; (shown.result = cuv_buffer_next_result(buffer, &state));)
    g_array_append_val(self->results, shown);
  state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(buffer, &state,
                                                               cuv_placement_meta_api_get_type()));)
    place_result(self, (CuvPlacementMeta *)meta, visible);
}

static void check_placements(VisionOverlay *self, const CuvSheet *sheet) {
  for (guint i = 0; i < sheet->n_results && !self->warned_of_placement; i++) {
    const CuvShownResult *shown = &sheet->results[i];
    if (shown->is_placed || !cuv_marks_wanted(sheet->settings, shown->result))
      continue;
    self->warned_of_placement = TRUE;
    cuv_post_warning(self,
                     "The positions that %s measured are not drawn: an element after it changed "
                     "the picture's geometry without saying how. Crop before measuring, turn with "
                     "cudatranspose, and scale with videoscale and its default add-borders",
                     shown->result->source);
  }
}

static void check_histogram_source(VisionOverlay *self, const CuvSheet *sheet) {
  const char *name = sheet->settings->histogram_source;
  if (!name || !sheet->settings->histogram || self->warned_of_source ||
      cuv_panels_choose_histogram(sheet))
    return;
  self->warned_of_source = TRUE;
  cuv_post_warning(self, "histogram-source=%s names no cudahistogram upstream", name);
}

/* Text grows more slowly than the frame, since small frames are seen enlarged. A thin frame counts
 * as twice its shorter side. */
static int choose_text_size(const CuvOverlaySettings *settings, CuvRect frame) {
  if (settings->text_size)
    return MAX(settings->text_size, LEAST_TEXT_SIZE);
  double extent =
      fmin(sqrt((double)frame.width * frame.height), 2.0 * MIN(frame.width, frame.height));
  int size = lround(6.5 + extent / 100);
  return CLAMP(size, LEAST_AUTOMATIC_TEXT_SIZE, MOST_TEXT_SIZE);
}

static void draw(VisionOverlay *self, CuvSheet *sheet) {
  const CuvOverlaySettings *settings = sheet->settings;
  CuvRect bounds = cuv_canvas_bounds(&sheet->canvas);
  sheet->text_size = choose_text_size(settings, bounds);
  sheet->line_width = (sheet->text_size + 5) / 10;
  sheet->fine_width = (sheet->line_width + 1) / 2;
  int widest_word = CLAMP(bounds.width * 2 / 5, 2 * sheet->text_size, 16 * sheet->text_size);
  cuv_font_choose(self->font, settings->font ? settings->font : DEFAULT_FONT, sheet->text_size,
                  widest_word);
  cuv_marks_draw(self->marks, sheet);
  cuv_panels_draw(sheet);
  cuv_label_layer_draw(self->labels, &sheet->canvas, settings->max_labels);
}

/* Mapping a frame would download it, and copy it if it is shared. */
static gboolean has_anything_to_draw(const CuvSheet *sheet) {
  for (guint i = 0; i < sheet->n_results; i++)
    if (sheet->results[i].is_placed && cuv_marks_wanted(sheet->settings, sheet->results[i].result))
      return TRUE;
  return cuv_panels_wanted(sheet);
}

/* This gives the buffer its own copy of memory that another shares. */
static gboolean map_for_drawing(GstBuffer *buffer, GstMapInfo *map, GError **error) {
  gboolean is_copied =
      gst_buffer_n_memory(buffer) > 1 || !gst_buffer_is_all_memory_writable(buffer);
  if (is_copied && !cuv_check_room(gst_buffer_get_size(buffer), "a frame to draw on", error))
    return FALSE;
  return gst_buffer_map(buffer, map, GST_MAP_READWRITE) ||
         cuv_fail(error, CUV_ERROR_FRAME, "The frame cannot be mapped for drawing");
}

static gboolean annotate(VisionOverlay *self, const CuvOverlaySettings *settings, GstBuffer *buffer,
                         GError **error) {
  CuvLayout layout;
  CuvRect visible;
  if (!cuv_video_locate(&self->video, buffer, &layout, &visible, error))
    return FALSE;
  gather_results(self, buffer, visible);
  CuvSheet sheet = {.settings = settings,
                    .buffer = buffer,
                    .results = (CuvShownResult *)self->results->data,
                    .n_results = self->results->len,
                    .font = self->font,
                    .labels = self->labels,
                    .error = error};
  check_placements(self, &sheet);
  check_histogram_source(self, &sheet);
  if (!has_anything_to_draw(&sheet))
    return TRUE;

  GstMapInfo map;
  if (!map_for_drawing(buffer, &map, error))
    return FALSE;
  CuvImage image = cuv_layout_place(&layout, map.data);
  sheet.canvas =
      (CuvCanvas){cuv_plane_crop(&image.planes[0], visible), cuv_format_info(image.format)};
  draw(self, &sheet);
  gst_buffer_unmap(buffer, &map);
  return *error == NULL;
}

static GstFlowReturn transform_ip(GstBaseTransform *transform, GstBuffer *buffer) {
  VisionOverlay *self = (VisionOverlay *)transform;
  g_autoptr(GError) error = NULL;
  GST_OBJECT_LOCK(self);
  CuvOverlaySettings settings = self->settings;
  G_GNUC_UNUSED g_autoptr(GPtrArray) texts = cuv_options_hold_texts(G_OBJECT(self));
  GST_OBJECT_UNLOCK(self);
  if (annotate(self, &settings, buffer, &error))
    return GST_FLOW_OK;
  cuv_post_error(self, error);
  return GST_FLOW_ERROR;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in, GstCaps *out) {
  g_autoptr(GError) error = NULL;
  if (!cuv_video_from_caps(&((VisionOverlay *)transform)->video, in, &error))
    cuv_post_error(transform, error);
  return error == NULL;
}

/* Given a crop meta, videocrop would move the picture and leave its placements as they were. */
static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided,
                                   GstQuery *query) {
  guint index;
  gboolean answered = PARENT_CLASS->propose_allocation(transform, decided, query);
  while (gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, &index))
    gst_query_remove_nth_allocation_meta(query, index);
  return answered;
}

static gboolean start(GstBaseTransform *transform) {
  VisionOverlay *self = (VisionOverlay *)transform;
  self->results = g_array_new(FALSE, FALSE, sizeof(CuvShownResult));
  self->font = cuv_font_new();
  self->labels = cuv_label_layer_new();
  self->marks = cuv_marks_new();
  self->warned_of_placement = self->warned_of_source = FALSE;
  return TRUE;
}

static gboolean stop(GstBaseTransform *transform) {
  VisionOverlay *self = (VisionOverlay *)transform;
  g_clear_pointer(&self->results, g_array_unref);
  g_clear_pointer(&self->font, cuv_font_free);
  g_clear_pointer(&self->labels, cuv_label_layer_free);
  g_clear_pointer(&self->marks, cuv_marks_free);
  return TRUE;
}

static void cuv_overlay_class_init(GstBaseTransformClass *class) {
  GstElementClass *element = GST_ELEMENT_CLASS(class);
  gst_element_class_set_static_metadata(element, "Result overlay", "Filter/Editor/Video",
                                        "Draws the results on each buffer into its picture",
                                        CUV_AUTHOR);
  g_autoptr(GstCaps) caps = gst_caps_from_string(CAPS);
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  cuv_options_install(G_OBJECT_CLASS(class), options, settings_of);
  class->start = start;
  class->stop = stop;
  class->set_caps = set_caps;
  class->propose_allocation = propose_allocation;
  class->src_event = cuv_stream_absorb_qos;
  class->before_transform = cuv_stream_follow_controls;
  class->transform_ip = transform_ip;
}

static void cuv_overlay_init(VisionOverlay *self) {}
