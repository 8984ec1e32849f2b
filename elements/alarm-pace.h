/* How long each frame counts for, even where buffers have no duration or no timestamp. */
#pragma once

#include <gst/gst.h>

#define CUV_PACE_HISTORY 8

/* What is known of a frame. All but `arrival` may be GST_CLOCK_TIME_NONE. */
typedef struct {
  GstClockTime running_time, duration;
  GstClockTime period;  /* Of the caps' frame rate. */
  GstClockTime arrival; /* On the monotonic clock. */
} CuvFrameTimes;

/* Zeroed, it has seen no frame. */
typedef struct {
  guint64 frames;
  CuvFrameTimes previous;
  GstClockTime recent_intervals[CUV_PACE_HISTORY];
} CuvPace;

typedef struct {
  GstClockTime interval; /* Since the frame before, with any gap; 0 for the first. */
  GstClockTime duration; /* Without a gap. */
  gboolean is_sparse;    /* Every recent interval was over twice the duration. */
} CuvPaceStep;

CuvPaceStep cuv_pace_step(CuvPace *pace, CuvFrameTimes frame);
