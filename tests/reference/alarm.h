/* An alarm's states, from their definition and in whole numbers. */
#pragma once

#include <stdbool.h>

typedef struct {
  bool has_above, has_below;
  int above, below, hysteresis;
  int dwell_ms, clear_ms;
} ReferenceRule;

typedef struct {
  bool has_value;
  int value, ms;
} ReferenceFrame;

/* Sets raised[i] to the state after frames[i]. */
void reference_alarm(const ReferenceRule *rule, const ReferenceFrame *frames, int count,
                     bool *raised);
