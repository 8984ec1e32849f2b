#include "elements/alarm-pace.h"

static gboolean is_length(GstClockTime time) {
  return GST_CLOCK_TIME_IS_VALID(time) && time > 0;
}

/* Timestamps that are missing, stand still or run backward must not stop the alarm's time. */
static GstClockTime interval_between(const CuvFrameTimes *previous, const CuvFrameTimes *frame) {
  if (GST_CLOCK_TIME_IS_VALID(frame->running_time) && frame->running_time > previous->running_time)
    return frame->running_time - previous->running_time;
  if (is_length(frame->duration))
    return frame->duration;
  return is_length(frame->period) ? frame->period : frame->arrival - previous->arrival;
}

CuvPaceStep cuv_pace_step(CuvPace *pace, CuvFrameTimes frame) {
  GstClockTime shortest = G_MAXUINT64, longest = 0;
  for (int i = 0; i < CUV_PACE_HISTORY; i++) {
    shortest = MIN(shortest, pace->recent_intervals[i]);
    longest = MAX(longest, pace->recent_intervals[i]);
  }
  CuvPaceStep step = {.interval = pace->frames ? interval_between(&pace->previous, &frame) : 0};
  if (is_length(frame.duration))
    step.duration = frame.duration;
  else if (longest > 0) /* One long interval is a gap. A second is the source's pace. */
    step.duration = MIN(step.interval, longest);
  else
    step.duration = is_length(frame.period) ? frame.period : step.interval;
  step.is_sparse = MIN(shortest, step.interval) / 2 > step.duration;

  pace->recent_intervals[pace->frames++ % CUV_PACE_HISTORY] = step.interval;
  pace->previous = frame;
  return step;
}
