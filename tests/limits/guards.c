/* Vector code must not touch a byte before the first pixel or after the last. Pictures lie against
 * an unreadable page at one end or the other; here each width meets both. */
#include "tests/limits/limits.h"

#include "ops/correct.h"
#include "ops/pack.h"

enum {
  WIDEST = 130, /* Just past two of the longest vectors. */
};

static Picture *guarded(CuvFormat format, int width, int height, PictureGuard guard) {
  Picture *picture = picture_new_guarded(format, width, height, guard);
  picture_fill_random_bytes(picture);
  return picture;
}

/* This reaches the copy of foreign memory too. */
static void test_elements_stay_inside(void) {
  g_autofree char *line = subject_line("");
  g_autoptr(Rig) rig = rig_new("%s", line);
  for (const CuvFormat *format = formats_of(subject()); *format != CUV_FORMAT_COUNT; format++) {
    for (int width = 1; width <= rounds(WIDEST); width += 1 + width / 16) {
      for (PictureGuard guard = 0; guard <= PICTURE_GUARD_AFTER; guard++) {
        g_autoptr(Picture) picture = guarded(*format, width, 3, guard);
        g_autofree char *outcome = outcome_of_buffer(rig, picture, buffer_over_picture(picture));
        g_assert_false(g_str_has_prefix(outcome, "Error"));
      }
    }
  }
}

static void check_overlay(Rig *measurer, Rig *overlay, int width, int height, PictureGuard guard) {
  g_autoptr(Picture) canvas = guarded(CUV_FORMAT_RGBA, width, height, guard);
  g_assert_cmpint(rig_push(measurer, canvas), ==, GST_FLOW_OK);
  GstBuffer *buffer = gst_buffer_make_writable(gst_harness_pull(measurer->harness));
  g_autoptr(GstBuffer) own = buffer_over_picture(canvas);
  gst_buffer_replace_all_memory(buffer, gst_buffer_get_memory(own, 0));
  gst_clear_buffer(&own);
  g_autofree void *before = g_memdup2(canvas->block, canvas->block_size);
  rig_set_caps_of(overlay, canvas);
  g_assert_cmpint(rig_push_buffer(overlay, buffer), ==, GST_FLOW_OK);
  gst_buffer_unref(gst_harness_pull(overlay->harness));
  g_assert_cmpint(memcmp(before, canvas->block, canvas->block_size), !=, 0);
}

/* Measuring copies a frame, so the results are moved onto guarded memory. */
static void test_overlay_draws_inside(void) {
  g_autoptr(Rig) measurer = rig_new("cudahistogram name=zone ! visionalarm above=0 ! "
                                    "cudalabel threshold=100 contours=true");
  g_autoptr(Rig) overlay = rig_new("visionoverlay name=it");
  for (int round = 0; round < rounds(100); round++) {
    rig_set(overlay, "it", "text-size", round % 3 ? "0" : "40");
    check_overlay(measurer, overlay, random_length(300), random_length(200), round % 2);
  }
}

/* The product's own dark and response planes are on the heap, with no guard. */
static void check_correct(CuvWorker *worker, CuvFormat format, int width, PictureGuard guard) {
  CuvFormat native = format == CUV_FORMAT_GRAY8 ? format : CUV_FORMAT_GRAY16_LE;
  g_autoptr(Picture) in = guarded(format, width, 2, guard);
  g_autoptr(Picture) out = guarded(format, width, 2, guard);
  g_autoptr(Picture) dark = guarded(native, width, 2, guard);
  g_autoptr(Picture) response = guarded(native, width, 2, guard);
  picture_fill(dark, 0);
  picture_fill(response, 1);
  CuvCorrectFormula identity = {.mean_response = {.whole = 1},
                                .pedestal = {.rest = 1, .fraction = 0.5},
                                .denominator = 2,
                                .top = format == CUV_FORMAT_GRAY8 ? 255 : 65535,
                                .saturated = G_MAXINT32};
  CuvCorrectPass pass = {.in = picture_lend(in, worker).planes[0],
                         .out = picture_lend(out, worker).planes[0],
                         .dark = picture_lend(dark, worker).planes[0],
                         .response = picture_lend(response, worker).planes[0],
                         .formula = identity};
  g_assert_true(worker->device->operations->correct->pass(worker, &pass, NULL));
  picture_take_back(out, worker);
  picture_assert_equal(out, in);
}

static void test_correct_stays_inside(CuvWorker *worker) {
  for (CuvFormat format = CUV_FORMAT_GRAY8; format <= CUV_FORMAT_GRAY16_BE; format++)
    for (int width = 1; width <= rounds(WIDEST); width++)
      for (PictureGuard guard = 0; guard <= PICTURE_GUARD_AFTER; guard++)
        check_correct(worker, format, width, guard);
}

/* Noise overflows the pack, which must give up inside it. */
static void check_pack(int blocks, gboolean is_smooth, PictureGuard guard) {
  g_autoptr(Picture) in = guarded(CUV_FORMAT_GRAY16_LE, CUV_PACK_BLOCK, blocks, guard);
  g_autoptr(Picture) out = guarded(CUV_FORMAT_GRAY16_LE, CUV_PACK_BLOCK, blocks, guard);
  if (is_smooth)
    picture_fill_random(in, 7400, 7450);
  gsize size = cuv_pack(&(CuvPack){out->block, blocks}, in->block, 2);
  g_assert_cmpint(size > 0, ==, is_smooth);
}

static void test_pack_stays_inside(void) {
  for (int blocks = 64; blocks <= 640; blocks += 64) {
    for (PictureGuard guard = 0; guard <= PICTURE_GUARD_AFTER; guard++) {
      check_pack(blocks, TRUE, guard);
      check_pack(blocks, FALSE, guard);
    }
  }
}

static void test_guards_are_unreadable(void) {
  if (g_test_subprocess()) {
    gboolean before = g_str_has_suffix(g_test_get_path(), "before");
    Picture *picture = picture_new_guarded(CUV_FORMAT_RGB, 7, 3,
                                           before ? PICTURE_GUARD_BEFORE : PICTURE_GUARD_AFTER);
    volatile const guint8 *outside =
        before ? picture->block - 1 : picture->block + picture->block_size;
    (void)*outside;
    return;
  }
  g_test_trap_subprocess(NULL, 0, 0);
  g_test_trap_assert_failed();
}

void add_guard_tests(void) {
  for (const char *const *name = element_names; *name; name++) {
    g_autofree char *path = g_strconcat("limits/guards/", *name, NULL);
    if (g_str_has_prefix(*name, "cuda"))
      add_element_test(path, test_elements_stay_inside);
  }
  add_element_test("limits/guards/visionoverlay", test_overlay_draws_inside);
  add_worker_test("limits/guards/calibration", test_correct_stays_inside);
  g_test_add_func("/limits/guards/pack", test_pack_stays_inside);
  g_test_add_func("/limits/guards/before", test_guards_are_unreadable);
  g_test_add_func("/limits/guards/after", test_guards_are_unreadable);
}
