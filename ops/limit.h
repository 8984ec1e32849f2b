/* Limits of a range that the user may leave unset, such as thresholds. A property cannot be absent,
 * so it rests at the far end of its own side. At the other end it is a limit like any other. */
#pragma once

#include <glib.h>

#define CUV_NO_LOWER_LIMIT (-G_MAXDOUBLE)
#define CUV_NO_UPPER_LIMIT G_MAXDOUBLE

static inline gboolean cuv_lower_limit_is_set(double limit) {
  return limit != CUV_NO_LOWER_LIMIT;
}

static inline gboolean cuv_upper_limit_is_set(double limit) {
  return limit != CUV_NO_UPPER_LIMIT;
}
