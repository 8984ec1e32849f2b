#include "tests/stress/judge.h"

#include "elements/alarm.h"
#include "elements/histogram.h"
#include "elements/label.h"
#include "gst/levels-meta.h"
#include "gst/original-meta.h"
#include "gst/result-meta.h"
#include "tests/reference/bilateral.h"
#include "tests/reference/correct.h"
#include "tests/reference/histogram.h"
#include "tests/reference/label.h"
#include "tests/reference/levels.h"
#include "tests/reference/transpose.h"
#include "tests/support/data.h"
#include "tests/support/messages.h"

#include <json-glib/json-glib.h>
#include <math.h>

const Dial dials[DIAL_COUNT] = {
    [DIAL_PEDESTAL] = {"correct", "pedestal", {"100", "300"}},
    [DIAL_RADIUS] = {"bilateral", "radius", {"1", "0"}},
    [DIAL_BINS] = {"histogram", "bins", {"256", "17", "3000"}},
    [DIAL_THRESHOLD] = {"label", "threshold", {"9000", "7550"}},
    [DIAL_CONTOURS] = {"label", "contours", {"1", "0"}},
    [DIAL_LIMIT] = {"alarm", "above", {"9500", "9900"}},
    [DIAL_DIRECTION] = {"turn",
                        "video-direction",
                        {"ul-lr", "90l", "90r", "ur-ll", "identity", "horiz", "vert", "180"}},
    [DIAL_OUTPUT] = {"paint", "output", {"mask", "labels", "passthrough"}},
    [DIAL_PLOT_CAPS] = {"plot-size",
                        "caps",
                        {"video/x-raw,format=GRAY8,width=21,height=16",
                         "video/x-raw,format=RGBA,width=40,height=9"}},
    [DIAL_PALETTE] = {"levels", "palette", {"iron", "gray"}},
    [DIAL_DARK] = {"correct", "dark", {"dark-0.png", "dark-1.png"}},
    [DIAL_HISTOGRAM_MASK] = {"histogram", "mask", {"mask-0.png", "mask-1.png", ""}},
    [DIAL_LABEL_MASK] = {"label", "mask", {"mask-0.png", "mask-1.png", ""}},
};

/* What the files hold. */
static Picture *darks[2], *flat, *listed;
static CuvMask *masks[3]; /* By their places on the dials, so the last is NULL. */

static Picture *write_image(const char *name, CuvFormat format, int low, int high) {
  Picture *picture = picture_new(format, PLANT_WIDTH, PLANT_HEIGHT);
  picture_fill_random(picture, low, high);
  scratch_image(name, picture);
  return picture;
}

void judge_write_files(void) {
  if (flat)
    return;
  for (int i = 0; i < 2; i++) {
    darks[i] = write_image(dials[DIAL_DARK].values[i], CUV_FORMAT_GRAY16_LE, 80, 120);
    const char *name = dials[DIAL_LABEL_MASK].values[i];
    g_autoptr(Picture) mask = write_image(name, CUV_FORMAT_GRAY8, 0, 9);
    masks[i] = cuv_mask_new(mask->image.planes, scratch_path(name));
  }
  flat = write_image("flat.tif", CUV_FORMAT_GRAY16_LE, 6000, 6100);
  listed = picture_new_flat(CUV_FORMAT_GRAY8, PLANT_WIDTH, PLANT_HEIGHT, 0);
  picture_set(listed, 5, 3, 1);
  scratch_file("defects.txt", "5,3\n");
}

static int number_on(DialName dial, int place) {
  return g_ascii_strtoll(dials[dial].values[place], NULL, 10);
}

static int note_number(Judge *judge, DialName dial, double number) {
  for (int place = 0; dials[dial].values[place]; place++)
    if (number_on(dial, place) == number) {
      judge->seen[dial][place]++;
      return number_on(dial, place);
    }
  g_error("%s was never %g", dials[dial].property, number);
}

static const CuvMask *note_mask(Judge *judge, DialName dial, const CuvResult *result) {
  int place = 0;
  while (masks[place] && !(result->mask && g_str_equal(result->mask->name, masks[place]->name)))
    place++;
  judge->seen[dial][place]++;
  return masks[place];
}

static const void *result_from(GstSample *sample, const char *source) {
  gpointer state = NULL;
  for (CuvResult *result; (result = cuv_buffer_next_result(gst_sample_get_buffer(sample), &state));)
    if (g_str_equal(result->source, source))
      return result;
  g_error("The frame has no result from %s", source);
}

static gboolean are_equal(const Picture *a, const Picture *b) {
  for (int y = 0; y < a->image.height; y++)
    if (memcmp(picture_pixel(a, 0, 0, y), picture_pixel(b, 0, 0, y),
               cuv_plane_row_bytes(a->image.planes)) != 0)
      return FALSE;
  return TRUE;
}

static void check_correction(Judge *judge, const Picture *in, const Picture *out) {
  for (int variant = 0; variant < 4; variant++) {
    int pedestal = variant % 2, dark = variant / 2;
    ReferenceSensor sensor =
        judge->has_files ? (ReferenceSensor){darks[dark], flat, listed} : (ReferenceSensor){0};
    sensor.pedestal = number_on(DIAL_PEDESTAL, pedestal);
    g_autoptr(Picture) expected = reference_correct(&sensor, in);
    if (are_equal(expected, out)) {
      judge->seen[DIAL_PEDESTAL][pedestal]++;
      judge->seen[DIAL_DARK][dark]++;
      return;
    }
  }
  g_error("No settings of cudacorrect give this frame");
}

static void check_filter(Judge *judge, const Picture *in, const Picture *out) {
  int radius = are_equal(in, out) ? 0 : 1;
  note_number(judge, DIAL_RADIUS, radius);
  if (radius > 0)
    reference_assert_bilateral(&(CuvBilateralSettings){.radius = radius, .iterations = 1}, in, out);
}

static void check_histogram(Judge *judge, const CuvHistogramResult *result, const Picture *in) {
  CuvHistogramSettings settings = HISTOGRAM_DEFAULTS;
  settings.want_counts = TRUE;
  settings.bins = note_number(judge, DIAL_BINS, result->histogram.bins);
  settings.selection.mask = note_mask(judge, DIAL_HISTOGRAM_MASK, &result->common);
  reference_assert_histogram(&settings, in, &result->histogram);
}

static void check_labels(Judge *judge, const CuvLabelResult *result, const Picture *in,
                         const Picture *original) {
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.threshold = note_number(judge, DIAL_THRESHOLD, result->threshold);
  settings.contours = note_number(judge, DIAL_CONTOURS, result->contours);
  settings.selection.mask = note_mask(judge, DIAL_LABEL_MASK, &result->common);
  g_autoptr(ReferenceLabels) reference = reference_labels_new(&settings, in, original);
  reference_labels_assert(reference, &result->labels, NULL);
}

static void check_alarm(Judge *judge, const CuvAlarmResult *alarm, const CuvLabelResult *watched) {
  int limit = note_number(judge, DIAL_LIMIT, alarm->limit);
  g_assert_cmpint(alarm->raised, ==, watched->labels.count && (int)watched->labels.max >= limit);
}

static void check_times(GstSample *sample, GstSample *input) {
  GstBuffer *buffer = gst_sample_get_buffer(sample), *sent = gst_sample_get_buffer(input);
  g_assert_cmpuint(GST_BUFFER_PTS(buffer), ==, GST_BUFFER_PTS(sent));
  g_assert_cmpuint(GST_BUFFER_OFFSET(buffer), ==, GST_BUFFER_OFFSET(sent));
  const GstSegment *segment = gst_sample_get_segment(input);
  gpointer state = NULL;
  for (const CuvResult *result; (result = cuv_buffer_next_result(buffer, &state));) {
    g_assert_cmpstr(result->backend, ==, test_backend());
    g_assert_cmpuint(result->timestamp, ==, GST_BUFFER_PTS(sent));
    g_assert_cmpuint(result->duration, ==, GST_BUFFER_DURATION(sent));
    g_assert_cmpuint(result->running_time, ==,
                     gst_segment_to_running_time(segment, GST_FORMAT_TIME, result->timestamp));
  }
}

void judge_measured(Judge *judge, GstSample *sample) {
  const CuvOriginal *kept = cuv_buffer_get_original(gst_sample_get_buffer(sample));
  g_autoptr(Picture) in = picture_of_sample(witnessed(sample, AT_INPUT));
  g_autoptr(Picture) original = picture_of_buffer(kept->buffer, gst_sample_get_caps(sample));
  g_autoptr(Picture) filtered = picture_of_sample(sample);
  g_assert_true(gst_caps_is_equal(gst_sample_get_caps(sample),
                                  gst_sample_get_caps(witnessed(sample, AT_INPUT))));
  check_times(sample, witnessed(sample, AT_INPUT));
  check_correction(judge, in, original);
  check_filter(judge, original, filtered);
  check_histogram(judge, result_from(sample, "histogram"), filtered);
  check_labels(judge, result_from(sample, "label"), filtered, original);
  check_alarm(judge, result_from(sample, "alarm"), result_from(sample, "label"));
}

void judge_turned(Judge *judge, GstSample *sample) {
  const CuvPlacementMeta *meta = (CuvPlacementMeta *)gst_buffer_get_meta(
      gst_sample_get_buffer(sample), cuv_placement_meta_api_get_type());
  const CuvAffine *move = &meta->to_present;
  CuvOrientation turn = {.mirror_x = move->xx + move->yx < 0,
                         .mirror_y = move->xy + move->yy < 0,
                         .swap_axes = move->xx == 0};
  /* The dial's values are in this order. */
  int place = turn.mirror_x + 2 * turn.mirror_y + 4 * !turn.swap_axes;
  judge->seen[DIAL_DIRECTION][place]++;
  g_autoptr(Picture) in = picture_of_sample(witnessed(sample, AT_FORK));
  g_autoptr(Picture) out = picture_of_sample(sample);
  reference_assert_transpose(turn, in, out);
  check_times(sample, witnessed(sample, AT_INPUT));
}

void judge_painted(Judge *judge, GstSample *sample) {
  static const CuvLabelOutput outputs[] = {CUV_LABEL_OUTPUT_MASK, CUV_LABEL_OUTPUT_LABELS,
                                           CUV_LABEL_OUTPUT_NONE};
  g_autoptr(Picture) in = picture_of_sample(witnessed(sample, AT_FORK));
  g_autoptr(Picture) out = picture_of_sample(sample);
  const CuvFormat formats[] = {CUV_FORMAT_GRAY8, CUV_FORMAT_RGBA, in->image.format};
  gsize place = 0;
  while (formats[place] != out->image.format)
    g_assert_cmpuint(++place, <, G_N_ELEMENTS(formats));
  judge->seen[DIAL_OUTPUT][place]++;
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.mode = CUV_LABEL_MODE_OTSU;
  settings.output = outputs[place];
  const CuvLabelResult *result = result_from(sample, "paint");
  reference_assert_label(&settings, in, &result->labels, settings.output ? out : NULL);
  if (!settings.output)
    picture_assert_equal(out, in);
  check_times(sample, witnessed(sample, AT_INPUT));
}

void judge_plotted(Judge *judge, GstSample *sample) {
  g_autoptr(Picture) in = picture_of_sample(witnessed(sample, AT_FORK));
  g_autoptr(Picture) plot = picture_of_sample(sample);
  judge->seen[DIAL_PLOT_CAPS][plot->image.format == CUV_FORMAT_RGBA]++;
  reference_assert_histogram_plot(&HISTOGRAM_DEFAULTS, in, plot);
  check_times(sample, witnessed(sample, AT_INPUT));
}

static void check_levels(Judge *judge, GstSample *sample, const Picture *out) {
  CuvColorScale scale;
  g_assert_true(cuv_buffer_get_color_scale(gst_sample_get_buffer(sample), &scale));
  gboolean is_gray = scale.colors[CUV_SHADES / 2].red == scale.colors[CUV_SHADES / 2].green;
  judge->seen[DIAL_PALETTE][is_gray]++;
  CuvLevelsSettings settings = LEVELS_DEFAULTS;
  settings.palette = is_gray ? CUV_PALETTE_GRAY : CUV_PALETTE_IRON;
  g_autoptr(Picture) in = picture_of_sample(witnessed(sample, AT_FORK));
  ReferenceLevels model = {0};
  reference_levels_advance(&model, &settings, in, INFINITY);
  reference_levels_check(
      &model, in,
      &(ShownLevels){out, scale.lower, scale.upper, cuv_palette_colors(settings.palette)});
}

static gboolean has_red_border(const Picture *picture) {
  static const guint8 red[] = {255, 64, 64};
  for (int x = 0; x < picture->image.width; x++)
    for (int y = 0; y < picture->image.height; y += picture->image.height - 1)
      if (memcmp(picture_pixel(picture, 0, x, y), red, sizeof red) != 0)
        return FALSE;
  return TRUE;
}

void judge_shown(Judge *judge, GstSample *sample) {
  g_autoptr(Picture) plain = picture_of_sample(witnessed(sample, AT_CANVAS));
  g_autoptr(Picture) drawn = picture_of_sample(sample);
  check_levels(judge, sample, plain);
  const CuvAlarmResult *alarm = result_from(sample, "alarm");
  g_assert_false(are_equal(drawn, plain));
  g_assert_cmpint(has_red_border(drawn), ==, alarm->raised);
  check_times(sample, witnessed(sample, AT_INPUT));
}

static void check_line(const char *line, const CuvResult *result) {
  g_autoptr(JsonNode) root = json_from_string(line, NULL);
  JsonObject *fields = json_node_get_object(root);
  g_assert_cmpstr(json_object_get_string_member(fields, "source"), ==, result->source);
  g_assert_cmpuint(json_object_get_int_member(fields, "frame"), ==, result->frame);
  g_assert_cmpint(json_object_get_null_member(fields, "timestamp"), ==,
                  !GST_CLOCK_TIME_IS_VALID(result->timestamp));
  if (result->type == &cuv_histogram_result_type)
    g_assert_cmpuint(json_object_get_int_member(fields, "sum"), ==,
                     ((const CuvHistogramResult *)result)->histogram.sum);
  if (result->type == &cuv_label_result_type)
    g_assert_cmpuint(json_object_get_int_member(fields, "foreground"), ==,
                     ((const CuvLabelResult *)result)->labels.foreground);
}

void judge_report(GstBuffer *frame, GstBuffer *lines) {
  g_autofree char *text = g_malloc0(gst_buffer_get_size(lines) + 1);
  gst_buffer_extract(lines, 0, text, -1);
  g_auto(GStrv) split = g_strsplit(text, "\n", -1);
  char **line = split;
  gpointer state = NULL;
  for (const CuvResult *result; (result = cuv_buffer_next_result(frame, &state));)
    if (!result->type->is_event || result->is_posted)
      check_line(*line++, result);
  g_assert_cmpstr(*line, ==, "");
}

static gboolean can_map(GstBuffer *buffer) {
  g_autoptr(GBytes) bytes = bytes_of_buffer(buffer);
  return bytes != NULL;
}

gboolean judge_can_read(GstSample *sample) {
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  GstSample *at_fork = witnessed(sample, AT_FORK);
  const CuvOriginal *original = cuv_buffer_get_original(gst_sample_get_buffer(at_fork));
  CuvColorScale scale;
  return can_map(buffer) && can_map(gst_sample_get_buffer(at_fork)) && can_map(original->buffer) &&
         (!gst_buffer_get_meta(buffer, cuv_levels_meta_api_get_type()) ||
          cuv_buffer_get_color_scale(buffer, &scale));
}
