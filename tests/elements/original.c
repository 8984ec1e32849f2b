/* cudabilateral keep-original=true, and cudalabel measure=original. */
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#define KEEP "cudabilateral sigma-color=100 keep-original=true"
#define MEASURE "cudalabel threshold=7410 measure=original"

/* A small spot, whose peak the filter lowers. Its own peak is at (11, 20). */
static Picture *spot_picture(CuvFormat format, int peak) {
  Picture *picture = picture_new_padded(format, 32, 32, 3, 1);
  picture_fill(picture, 7400);
  picture_fill_rect(picture, (CuvRect){10, 20, 2, 2}, 7450);
  picture_set(picture, 11, 20, peak);
  return picture;
}

static void assert_peak(Rig *rig, int peak) {
  g_autoptr(GstStructure) message = rig_take_result(rig, "cudalabel");
  g_assert_cmpuint(field_count(message, "count"), ==, 1);
  g_assert_cmpfloat(field_double(message, "max"), ==, peak);
  g_assert_cmpuint(field_uint(message, "max-x"), ==, 11);
  g_assert_cmpuint(field_uint(message, "max-y"), ==, 20);
}

static void test_peak_survives_denoising(void) {
  g_autoptr(Picture) in = spot_picture(CUV_FORMAT_GRAY16_LE, 7460);
  g_autoptr(Rig) rig = rig_new(KEEP " ! " MEASURE " name=hot");
  g_autoptr(Picture) filtered = rig_process(rig, in);
  assert_peak(rig, 7460);
  g_assert_cmpint(picture_get(filtered, 11, 20), <, 7440);

  rig_set(rig, "hot", "measure", "frame");
  g_autoptr(GstStructure) message = rig_measure(rig, in, "cudalabel");
  g_assert_cmpfloat(field_double(message, "max"), ==, picture_get(filtered, 11, 20));
}

static void check_chain(const char *chain) {
  g_autoptr(Rig) rig = rig_new("%s", chain);
  for (int frame = 0; frame < 12; frame++) {
    CuvFormat format = frame < 6 ? CUV_FORMAT_GRAY16_LE : CUV_FORMAT_GRAY16_BE;
    g_autoptr(Picture) in = spot_picture(format, 7460 + frame);
    picture_free(rig_process(rig, in));
    assert_peak(rig, 7460 + frame);
  }
}

static void test_original_passes_through_other_elements(void) {
  check_chain(KEEP " radius=0 ! " MEASURE);
  check_chain("cudahistogram ! " KEEP " radius=0 ! " MEASURE);
  check_chain("cudahistogram ! " KEEP " ! queue ! cudahistogram ! cudabilateral ! " MEASURE);
  check_chain(KEEP " ! " KEEP " radius=1 ! " MEASURE);
  check_chain("cudabilateral backend=cpu sigma-color=100 keep-original=true ! " MEASURE);
  check_chain(KEEP " ! cudalabel backend=cpu threshold=7410 measure=original");
  check_chain(
      KEEP
      " ! cudalabel threshold=7410 output=mask post-messages=false ! cudalabel measure=original");
}

/* aravissrc hands a buffer back to the camera while it is still held. */
static void test_original_outlasts_a_camera_buffer(void) {
  g_autoptr(Picture) in = spot_picture(CUV_FORMAT_GRAY16_LE, 7460);
  g_autoptr(Rig) filter = rig_new(KEEP);
  g_autoptr(Rig) label = rig_new(MEASURE);
  rig_set_caps_of(filter, in);
  rig_set_caps_of(label, in);
  g_autoptr(GstBuffer) camera = buffer_of_picture(in);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(camera, &map, GST_MAP_READ));
  rig_push_buffer(filter, gst_buffer_copy(camera));
  memset(map.data, 0, map.size);
  gst_buffer_unmap(camera, &map);
  rig_push_buffer(label, gst_harness_pull(filter->harness));
  assert_peak(label, 7460);
}

static void test_moved_or_missing_original_is_an_error(void) {
  static const char *const chains[] = {"cudabilateral",
                                       KEEP " ! cudatranspose",
                                       KEEP " ! cudatranspose video-direction=180",
                                       KEEP " ! videoflip video-direction=horiz",
                                       KEEP " ! videocrop top=1",
                                       KEEP " ! videoscale ! video/x-raw,width=64"};
  if (skip_without("videoflip videocrop videoscale"))
    return;
  g_autoptr(Picture) in = spot_picture(CUV_FORMAT_GRAY16_LE, 7460);
  for (gsize i = 0; i < G_N_ELEMENTS(chains); i++) {
    g_autoptr(Rig) rig = rig_new("%s ! " MEASURE, chains[i]);
    g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR,
                       "measure=original found no original*keep-original=true*");
  }
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("original/peak-survives-denoising", test_peak_survives_denoising);
  add_element_test("original/passes-through-other-elements",
                   test_original_passes_through_other_elements);
  add_element_test("original/outlasts-a-camera-buffer", test_original_outlasts_a_camera_buffer);
  add_element_test("original/moved-or-missing-is-an-error",
                   test_moved_or_missing_original_is_an_error);
  return g_test_run();
}
