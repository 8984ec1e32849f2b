/* The alarm's state machine and its sense of time, on seeded random series. */
#include "elements/alarm-state.h"
#include "elements/alarm-pace.h"
#include "tests/reference/alarm.h"
#include "tests/support/backends.h"

#include <math.h>

#define NONE GST_CLOCK_TIME_NONE
#define FRAMES 200

static ReferenceRule random_rule(void) {
  int sides = random_between(1, 3);
  return (ReferenceRule){.has_above = sides & 1,
                         .has_below = sides & 2,
                         .above = random_between(305, 310),
                         .below = random_between(290, 295),
                         .hysteresis = random_between(0, 4),
                         .dwell_ms = 10 * random_between(0, 20),
                         .clear_ms = 10 * random_between(0, 20)};
}

/* In tenths, which binary numbers do not hold exactly. */
static CuvAlarmRule in_tenths(const ReferenceRule *rule) {
  return (CuvAlarmRule){.above = rule->has_above ? rule->above / 10.0 : CUV_NO_UPPER_LIMIT,
                        .below = rule->has_below ? rule->below / 10.0 : CUV_NO_LOWER_LIMIT,
                        .hysteresis = rule->hysteresis / 10.0,
                        .dwell_seconds = rule->dwell_ms / 1e3,
                        .clear_seconds = rule->clear_ms / 1e3};
}

static void test_follows_the_definition(void) {
  int changes = 0;
  for (int round = 0; round < rounds(2000); round++) {
    ReferenceRule plain = random_rule();
    ReferenceFrame frames[FRAMES];
    bool expected[FRAMES];
    for (int i = 0, value = 300; i < FRAMES; i++) {
      value += random_between(-4, 4);
      value = CLAMP(value, 285, 315);
      frames[i] = (ReferenceFrame){random_between(0, 15) > 0, value, 10 * random_between(1, 5)};
    }
    reference_alarm(&plain, frames, FRAMES, expected);

    CuvAlarmRule rule = in_tenths(&plain);
    CuvAlarmState state = {0};
    g_assert_true(cuv_alarm_rule_check(&rule, NULL));
    for (int i = 0; i < FRAMES; i++) {
      double value = frames[i].has_value ? frames[i].value / 10.0 : NAN;
      gboolean changed = cuv_alarm_step(&state, &rule, value, frames[i].ms / 1e3);
      g_assert_cmpint(state.raised, ==, expected[i]);
      g_assert_cmpint(changed, ==, expected[i] != (i > 0 && expected[i - 1]));
      changes += changed;
    }
  }
  g_assert_cmpint(changes, >, rounds(2000));
}

static void test_noise_within_the_hysteresis_never_chatters(void) {
  for (int round = 0; round < rounds(300); round++) {
    double noise = g_test_rand_double_range(0.1, 10);
    CuvAlarmRule rule = {.above = 100,
                         .below = CUV_NO_LOWER_LIMIT,
                         .hysteresis = 2 * noise,
                         .dwell_seconds = g_test_rand_double_range(0, 1)};
    CuvAlarmState state = {0};
    int changes = 0;
    for (int i = 0; i < 2000; i++) {
      double value = 80 + i / 50.0 + g_test_rand_double_range(-noise, noise);
      changes += cuv_alarm_step(&state, &rule, value, 0.02);
    }
    g_assert_cmpint(changes, ==, 1);
  }
}

static void test_rounded_durations_reach_the_dwell_on_time(void) {
  for (int fps = 1; fps <= 240; fps++) {
    CuvAlarmRule rule = {.above = 1, .below = CUV_NO_LOWER_LIMIT, .dwell_seconds = 10};
    CuvAlarmState state = {0};
    GstClockTime duration = GST_SECOND / fps;
    int frames = 1;
    while (!cuv_alarm_step(&state, &rule, 1, (double)duration / GST_SECOND))
      frames++;
    g_assert_cmpint(frames, ==, 10 * (gint64)fps);
  }
}

/* Whatever is missing or broken, a steady source's frames count for their true length. */
static void test_any_one_clue_gives_the_pace(void) {
  for (int round = 0; round < rounds(500); round++) {
    GstClockTime period = GST_MSECOND * random_between(1, 5000);
    int stamps = random_between(0, 3), durations = random_between(0, 2),
        has_rate = random_between(0, 1);
    CuvPace pace = {0};
    for (guint64 i = 0; i < 30; i++) {
      const GstClockTime times[] = {i * period, NONE, 7, (30 - i) * period};
      const GstClockTime lengths[] = {period, NONE, 0};
      gboolean has_clue = stamps == 0 || durations == 0 || has_rate;
      CuvFrameTimes frame = {times[stamps], lengths[durations], has_rate ? period : NONE,
                             has_clue ? i : i * period};
      CuvPaceStep step = cuv_pace_step(&pace, frame);
      g_assert_cmpuint(step.interval, ==, i ? period : 0);
      g_assert_cmpuint(step.duration, ==, i || durations == 0 || has_rate ? period : 0);
      g_assert_false(step.is_sparse);
    }
  }
}

static void test_a_gap_is_no_duration(void) {
  for (int round = 0; round < rounds(500); round++) {
    GstClockTime period = GST_MSECOND * random_between(1, 100),
                 gap = GST_SECOND * random_between(1, 1000);
    GstClockTime duration = random_between(0, 1) ? period : NONE;
    guint64 after_gap = random_between(1, 20);
    CuvPace pace = {0};
    for (guint64 i = 0; i < 40; i++) {
      CuvFrameTimes frame = {i * period + (i >= after_gap ? gap : 0), duration, period, i};
      g_assert_cmpuint(cuv_pace_step(&pace, frame).duration, ==, period);
    }
  }
}

static void test_bursts_count_for_their_pauses(void) {
  for (guint64 burst = 1; burst <= CUV_PACE_HISTORY; burst++) {
    CuvPace pace = {0};
    GstClockTime counted = 0;
    for (guint64 i = 0; i <= 10 * burst; i++) {
      CuvFrameTimes frame = {i / burst * GST_SECOND + i % burst * GST_MSECOND, NONE, NONE, i};
      counted += cuv_pace_step(&pace, frame).duration;
    }
    g_assert_cmpuint(counted, >=, 9 * GST_SECOND);
    g_assert_cmpuint(counted, <=, 10 * GST_SECOND);
  }
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  g_test_add_func("/alarm/follows-the-definition", test_follows_the_definition);
  g_test_add_func("/alarm/noise-never-chatters", test_noise_within_the_hysteresis_never_chatters);
  g_test_add_func("/alarm/rounded-durations", test_rounded_durations_reach_the_dwell_on_time);
  g_test_add_func("/pace/any-one-clue", test_any_one_clue_gives_the_pace);
  g_test_add_func("/pace/gap", test_a_gap_is_no_duration);
  g_test_add_func("/pace/bursts", test_bursts_count_for_their_pauses);
  return g_test_run();
}
