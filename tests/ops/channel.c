#include "tests/reference/channel.h"
#include "tests/support/backends.h"

static void check_selection(CuvWorker *worker, Picture *picture, const CuvSelection *selection) {
  g_autoptr(GError) error = NULL;
  CuvImage image = picture_lend(picture, worker);
  CuvSamples samples;
  cuv_channel_select(worker, selection, &image, &samples, &error);
  g_assert_no_error(error);
  CuvRect rect = reference_clip(picture, selection->roi);
  g_assert_cmpmem(&samples.rect, sizeof rect, &rect, sizeof rect);

  CuvFormat grey = samples.plane.pixel_bytes == 2 ? image.format : CUV_FORMAT_GRAY8;
  g_autoptr(Picture) actual = picture_new(grey, rect.width, rect.height);
  CuvImage copy = picture_lend(actual, worker);
  worker->device->class->copy_plane(worker->device, worker->queue, &copy.planes[0], &samples.plane,
                                    &error);
  g_assert_no_error(error);
  picture_take_back(actual, worker);
  for (int y = 0; y < rect.height; y++)
    for (int x = 0; x < rect.width; x++)
      g_assert_cmpint(picture_get(actual, x, y), ==,
                      reference_sample(picture, selection->channel, rect.x + x, rect.y + y));
}

static void test_random(CuvWorker *worker) {
  for (int round = 0; round < rounds(200); round++) {
    int width = random_length(round % 20 ? 200 : 1500);
    int height = random_length(round % 20 ? 60 : 900);
    g_autoptr(Picture) picture =
        picture_new_random_layout(random_between(0, CUV_FORMAT_COUNT - 1), width, height);
    picture_fill_random_bytes(picture);
    CuvSelection selection = {.channel = random_between(CUV_CHANNEL_LUMA, CUV_CHANNEL_BLUE)};
    if (g_test_rand_bit())
      selection.roi = (CuvRect){random_between(0, width - 1), random_between(0, height - 1),
                                random_between(0, width), random_between(0, height)};
    check_selection(worker, picture, &selection);
  }
}

static void test_rows_longer_than_a_task(CuvWorker *worker) {
  static const CuvFormat formats[] = {CUV_FORMAT_RGB, CUV_FORMAT_RGBA};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) picture = picture_new_random_layout(formats[i], 200001, 3);
    picture_fill_random_bytes(picture);
    check_selection(worker, picture, &(CuvSelection){.channel = CUV_CHANNEL_LUMA});
  }
}

static void test_region_outside_is_an_error(CuvWorker *worker) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY8, 8, 6);
  g_autoptr(GError) error = NULL;
  CuvImage image = picture_lend(picture, worker);
  CuvSamples samples;
  g_assert_false(cuv_channel_select(worker, &(CuvSelection){{2, 6}}, &image, &samples, &error));
  g_assert_error(error, CUV_ERROR, CUV_ERROR_SETTINGS);
  g_assert_cmpstr(error->message, ==, "The region at roi-x=2, roi-y=6 lies outside the 8x6 frame");
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  add_worker_test("channel/random", test_random);
  add_worker_test("channel/rows-longer-than-a-task", test_rows_longer_than_a_task);
  add_worker_test("channel/region-outside-is-an-error", test_region_outside_is_an_error);
  return g_test_run();
}
