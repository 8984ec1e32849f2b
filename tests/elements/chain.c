/* The four elements together. */
#include "gst/plugin.h"
#include "tests/reference/bilateral.h"
#include "tests/reference/transpose.h"
#include "tests/support/data.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#include <glib/gstdio.h>

static const CuvBilateralSettings bilateral_defaults = {.radius = 2, .iterations = 1};
static const CuvOrientation transposed = {.swap_axes = true};

typedef struct {
  const char *file;
  int threshold;
  int frame_height; /* Of a sequence that is stacked in one picture. */
} Footage;

static const Footage footage[] = {
    {"thermal_lepton_animal_160x120x100.png", 2801, 120},
    {"thermal_aerial_640x512.png", 7001},
    {"thermal_valves_640x480.png", 11001},
    {"thermal_car_320x240.png", 15801},
    {"thermal_ducks_120x120.png", 11901},
    {"stars_1024x768.png", 4001},
    {"micro_foci_1200x1000.png", 1401},
    {"mask_nuclei_labels_512x512.png", 1},
    {"mask_patent_2320x3408.png", 1},
    {"colour_coffee_600x400.png", 200},
};

/* Runs in `folder`, on the plugin that was built with this program, and returns what it printed. */
static char *run_gst_launch(const char *folder, const char *description) {
  g_autofree char *ours = with_test_backend(description);
  g_autofree char *plugins = build_folder();
  g_autofree char *command = g_strdup_printf(
      "gst-launch-1.0 -m --gst-plugin-load=\"%s/libgstcudavision.so\" %s", plugins, ours);
  g_auto(GStrv) arguments = NULL;
  g_autoptr(GError) error = NULL;
  char *output = NULL;
  int status;
  if (g_shell_parse_argv(command, NULL, &arguments, &error) &&
      g_spawn_sync(folder, arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &status,
                   &error))
    g_spawn_check_wait_status(status, &error);
  g_assert_no_error(error);
  return output;
}

static GstStructure *next_printed(const char **cursor, const char *name) {
  g_autofree char *marker = g_strdup_printf("(element): %s, ", name);
  const char *line = strstr(*cursor, marker);
  g_assert_nonnull(line);
  *cursor = strchr(line, '\n');
  g_autofree char *text = g_strndup(line, *cursor - line);
  return gst_structure_from_string(strchr(text, ' ') + 1, NULL);
}

static Picture *read_raw_frame(FILE *file, CuvFormat format, int width, int height) {
  Picture *picture = picture_new(format, width, height);
  g_assert_cmpint(picture->image.planes[0].stride % 4, ==, 0);
  g_assert_cmpuint(fread(picture->block, picture->block_size, 1, file), ==, 1);
  return picture;
}

/* The file goes as soon as it is closed. */
static FILE *open_and_unlink(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  FILE *file = fopen(path, "rb");
  g_assert_nonnull(file);
  g_unlink(path);
  return file;
}

static void check_footage(const Footage *clip, const Picture *whole, const char *folder,
                          const char *printed) {
  CuvFormat format = whole->image.format;
  int width = whole->image.width;
  int height = clip->frame_height ? clip->frame_height : whole->image.height;
  FILE *filtered_file = open_and_unlink(folder, "filtered");
  FILE *out_file = open_and_unlink(folder, "out");
  const char *histograms = printed, *labels = printed;
  CuvLabelSettings label = CUV_LABEL_DEFAULTS;
  label.threshold = clip->threshold;

  for (int frame = 0; frame < whole->image.height / height; frame++) {
    g_autoptr(Picture) in = picture_new(format, width, height);
    memcpy(in->block, picture_pixel(whole, 0, 0, frame * height), in->block_size);
    g_autoptr(Picture) filtered = read_raw_frame(filtered_file, format, width, height);
    g_autoptr(Picture) out = read_raw_frame(out_file, format, height, width);
    g_autoptr(GstStructure) histogram = next_printed(&histograms, "cudahistogram");
    g_autoptr(GstStructure) regions = next_printed(&labels, "cudalabel");
    reference_assert_bilateral(&bilateral_defaults, in, filtered);
    assert_histogram_message(histogram, &HISTOGRAM_DEFAULTS, filtered);
    assert_label_message(regions, &label, filtered, NULL);
    reference_assert_transpose(transposed, filtered, out);
    g_assert_cmpuint(field_count(regions, "frame"), ==, frame);
    g_assert_cmpstr(gst_structure_get_string(regions, "backend"), ==, test_backend());
  }
  g_assert_cmpint(fgetc(out_file), ==, EOF);
  fclose(filtered_file);
  fclose(out_file);
}

static void test_real_frames_under_gst_launch(void) {
  if (skip_if_brief() || skip_without("pngdec rawvideoparse"))
    return;
  for (const Footage *clip = footage; clip < footage + G_N_ELEMENTS(footage); clip++) {
    g_autoptr(Picture) whole = data_picture_or_skip(clip->file);
    if (!whole)
      return;
    g_autofree char *path = data_path(clip->file);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_dir_make_tmp("cudavision-XXXXXX", NULL);
    g_autofree char *description = g_strdup_printf(
        "filesrc location=\"%s\" ! pngdec ! %s cudabilateral ! tee name=t ! queue ! filesink "
        "location=filtered t. ! queue ! cudahistogram ! cudalabel threshold=%d ! cudatranspose ! "
        "filesink location=out",
        absolute,
        clip->frame_height ? "rawvideoparse format=gray16-be width=160 height=120 framerate=9/1 !"
                           : "",
        clip->threshold);
    g_autofree char *printed = run_gst_launch(folder, description);
    check_footage(clip, whole, folder, printed);
    g_rmdir(folder);
  }
}

/* Frames overlap on five threads and are recycled, so a missing wait shows as a wrong frame. */
static void test_frames_stay_right_across_queues(void) {
  g_autoptr(Rig) rig =
      rig_new("cudahistogram ! queue ! cudatranspose video-direction=90r ! queue ! "
              "cudalabel max-regions=1 ! queue ! cudatranspose video-direction=90l "
              "! queue");
  rig_assert_round_trips(rig, CUV_FORMAT_GRAY16_LE, 200, 150, rounds(1000));
}

static void test_bilateral_properties(void) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_RGBA, 17, 100);
  picture_fill_random_bytes(in);
  g_autoptr(Rig) rig = rig_new("cudabilateral name=it radius=3 sigma-space=2.5 sigma-color=90");
  CuvBilateralSettings settings = {3, 2.5, 90, 1};
  g_autoptr(Picture) once = rig_process(rig, in);
  reference_assert_bilateral(&settings, in, once);
  rig_set(rig, "it", "iterations", "2");
  g_autoptr(Picture) twice = rig_process(rig, in);
  reference_assert_bilateral(&settings, once, twice);
  rig_set(rig, "it", "radius", "0");
  g_autoptr(Picture) untouched = rig_process(rig, in);
  picture_assert_equal(untouched, in);
}

static void test_back_ends_mix(void) {
  g_autoptr(Rig) rig = rig_new("cudatranspose ! cudatranspose backend=cpu ! cudatranspose");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_NV12, 33, 21);
  for (int frame = 0; frame < 5; frame++) {
    picture_fill_random_bytes(in);
    g_autoptr(Picture) out = rig_process(rig, in);
    reference_assert_transpose(transposed, in, out);
  }
}

static void keep_first_frame_number(GstBus *bus, GstMessage *message, guint64 *frame) {
  if (*frame == G_MAXUINT64 && gst_message_has_name(message, "cudalabel"))
    *frame = field_count(gst_message_get_structure(message), "frame");
}

static void test_starts_again(void) {
  g_autoptr(GstElement) pipeline =
      pipeline_new("visiontestsrc num-buffers=3 ! video/x-raw,width=64,height=48 ! cudabilateral ! "
                   "cudahistogram ! queue ! cudalabel ! cudatranspose ! fakesink");
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  guint64 first_frame;
  gst_bus_enable_sync_message_emission(bus);
  g_signal_connect(bus, "sync-message::element", G_CALLBACK(keep_first_frame_number), &first_frame);
  for (int run = 0; run < rounds(20); run++) {
    first_frame = G_MAXUINT64;
    pipeline_run(pipeline);
    g_assert_cmpuint(first_frame, ==, 0);
  }
}

/* A stopping element shuts its source pad before its sink pad, and events may arrive in between.
 * Any answer but "flushing" makes the source post an error. */
static void check_stop_overtakes(const char *name, CuvFormat format, GstEventType overtaken) {
  g_autoptr(Rig) rig = rig_new("%s name=it", name);
  g_autoptr(Picture) in = picture_new(format, 8, 8);
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(rig->harness->element), "it");
  if (overtaken != GST_EVENT_CAPS)
    rig_set_caps_of(rig, in);
  gst_pad_set_active(element->srcpads->data, FALSE);
  if (overtaken == GST_EVENT_TAG)
    gst_harness_push_event(rig->harness, gst_event_new_tag(gst_tag_list_new_empty()));
  g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_FLUSHING);
}

static void test_stopping_is_no_error(void) {
  static const char *const names[] = {"cudabilateral", "cudacorrect",   "cudahistogram",
                                      "cudalabel",     "cudalevels",    "cudatranspose",
                                      "visionalarm",   "visionoverlay", "visionreport"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    CuvFormat format = g_str_equal(names[i], "visionoverlay") ? CUV_FORMAT_RGBA : CUV_FORMAT_GRAY8;
    check_stop_overtakes(names[i], format, GST_EVENT_CAPS);
    check_stop_overtakes(names[i], format, GST_EVENT_TAG);
  }
}

static void test_default_names(void) {
#define NAME(name, prefix) #name,
  static const char *const names[] = {CUV_ELEMENTS(NAME)};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autoptr(GstElement) element = pipeline_new("%s", names[i]);
    g_assert_true(g_str_has_prefix(GST_OBJECT_NAME(element), names[i]));
  }
}

/* Without a ratio, videoscale keeps the shape by making the picture one row high. */
static void test_new_pictures_have_square_pixels(void) {
  static const char *const makers[] = {"", "! cudahistogram output=plot"};
  for (gsize i = 0; i < G_N_ELEMENTS(makers); i++) {
    g_autoptr(GstElement) pipeline =
        pipeline_new("visiontestsrc %s ! fakesink name=sink", makers[i]);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(sink->sinkpads->data);
    g_autofree char *text = gst_caps_to_string(caps);
    g_assert_nonnull(strstr(text, "pixel-aspect-ratio=(fraction)1/1"));
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("chain/real-frames-under-gst-launch", test_real_frames_under_gst_launch);
  add_element_test("chain/frames-stay-right-across-queues", test_frames_stay_right_across_queues);
  add_element_test("chain/bilateral-properties", test_bilateral_properties);
  add_element_test("chain/starts-again", test_starts_again);
  add_gpu_element_test("chain/back-ends-mix", test_back_ends_mix);
  g_test_add_func("/chain/stopping-is-no-error", test_stopping_is_no_error);
  g_test_add_func("/chain/default-names", test_default_names);
  g_test_add_func("/chain/new-pictures-have-square-pixels", test_new_pictures_have_square_pixels);
  return g_test_run();
}
