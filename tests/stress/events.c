/* Seeks, gaps, missing times and streams that follow an end. */
#include "ops/lock.h"
#include "tests/stress/plant.h"
#include "tests/stress/stress.h"

static void assert_branches_start_at(Plant *plant, GstClockTime time) {
  CUV_HOLD(&plant->lock);
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    g_assert_cmpuint(plant->branches[name].first_time, ==, time);
}

/* Each goes up one branch, and must flush them all. Some cut the last one's start short. */
static void test_flushing_seeks(void) {
  static const char *const pads[] = {"turned.sink", "shown.sink", "written.sink"};
  g_autoptr(Plant) plant = plant_new(PLANT_HAS_FILES);
  plant_set_state(plant, GST_STATE_PLAYING);
  for (int round = 0; round < rounds(100); round++) {
    GstClockTime time = random_between(0, 1000) * PLANT_FRAME_DURATION;
    gboolean ends = round % 10 == 9;
    double rate = round % 4 + 1;
    GstEvent *seek = gst_event_new_seek(
        rate, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, time, GST_SEEK_TYPE_SET,
        ends ? time + 2 * PLANT_FRAME_DURATION : GST_CLOCK_TIME_NONE);
    /* As a bin does, which would send it up every branch. */
    GST_STATE_LOCK(plant->pipeline);
    g_assert_true(gst_pad_push_event(pad_called(plant->pipeline, pads[round % 3]), seek));
    GST_STATE_UNLOCK(plant->pipeline);
    if (!ends && g_test_rand_bit()) {
      g_usleep(random_between(0, 500));
      continue;
    }
    if (ends)
      plant_wait_for_ends(plant, round / 10 + 1);
    else
      plant_wait_for_frames(plant, 1);
    assert_branches_start_at(plant, time);
  }
}

typedef struct {
  Plant *plant;
  int frames, gaps;
} Feed;

static void send_frame(Feed *feed, const Picture *shape, GstClockTime time) {
  GstBuffer *buffer = noise_like(shape);
  GST_BUFFER_PTS(buffer) = g_test_rand_bit() ? time : GST_CLOCK_TIME_NONE;
  GST_BUFFER_DURATION(buffer) = g_test_rand_bit() ? PLANT_FRAME_DURATION : GST_CLOCK_TIME_NONE;
  if (g_test_rand_bit())
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_GAP | GST_BUFFER_FLAG_DISCONT);
  GST_BUFFER_OFFSET(buffer) = feed->frames++;
  g_assert_cmpint(plant_feed(feed->plant, buffer), ==, GST_FLOW_OK);
}

/* A stream may start with a gap, or have no frame at all. Its times jump both ways. */
static void send_stream(Feed *feed, int number) {
  g_autofree char *id = g_strdup_printf("stream-%d", number);
  g_autoptr(Picture) shape = picture_new(number % 2 ? CUV_FORMAT_GRAY16_BE : CUV_FORMAT_GRAY16_LE,
                                         20 + number / 3 * 2, 24);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.base = random_between(0, 5) * GST_SECOND;
  segment.start = random_between(0, 1) * GST_SECOND;
  plant_start_stream(feed->plant, id, shape, &segment);
  for (int left = number % 7; left > 0; left--) {
    GstClockTime time = random_between(0, 50) * PLANT_FRAME_DURATION;
    if (random_between(0, 3) > 0) {
      send_frame(feed, shape, time);
    } else {
      plant_send(feed->plant,
                 gst_event_new_gap(time, g_test_rand_bit() ? GST_SECOND : GST_CLOCK_TIME_NONE));
      feed->gaps++;
    }
  }
  plant_send(feed->plant, gst_event_new_eos());
}

static void test_streams_with_gaps_and_missing_times(void) {
  g_autoptr(Plant) plant = plant_new(PLANT_IS_FED);
  plant_set_state(plant, GST_STATE_PLAYING);
  Feed feed = {plant};
  for (int stream = 0; stream < rounds(70); stream++) {
    send_stream(&feed, stream);
    plant_wait_for_ends(plant, stream + 1);
    for (BranchName name = 0; name < BRANCH_COUNT; name++) {
      g_assert_cmpint(plant->branches[name].frames, ==, feed.frames);
      g_assert_cmpint(plant->branches[name].gaps, ==, feed.gaps);
    }
    g_assert_cmpint(plant->histogram_messages, ==, feed.frames);
  }
}

void add_event_tests(void) {
  add_element_test("stress/events/flushing-seeks", test_flushing_seeks);
  add_element_test("stress/events/streams-with-gaps-and-missing-times",
                   test_streams_with_gaps_and_missing_times);
}
