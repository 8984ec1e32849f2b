/* The result of visionalarm, for elements that draw it. Every frame has one. It has a placement
 * exactly when the watched result has, and the same. */
#pragma once

#include "gst/result.h"

typedef struct {
  /* `source` is the alarm's name. `unit` is that of `value` and `limit`: the watched result's for a
   * reading, and otherwise "counts". */
  CuvResult common;
  gboolean raised;
  gboolean changed;  /* On this frame. */
  gboolean exceeds;  /* On this frame, whatever the state. */
  const char *state; /* "raised" or "clear". */
  char *watched;     /* The measuring element's name. */
  const char *field;
  double value; /* NaN where the field is left out, as `max` is with no region. */
  double limit; /* `above` or `below`; with both, the nearer to the value. */
  gboolean has_position;
  guint32 x, y; /* In the measured frame. */
} CuvAlarmResult;

extern const CuvResultType cuv_alarm_result_type;
