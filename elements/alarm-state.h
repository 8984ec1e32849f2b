/* When an alarm raises and clears. It knows only values and how long they lasted. */
#pragma once

#include "ops/limit.h"

typedef struct {
  double above, below; /* Either may be unset: CUV_NO_UPPER_LIMIT, CUV_NO_LOWER_LIMIT. */
  double hysteresis;   /* In the value's unit, as the limits are. */
  double dwell_seconds, clear_seconds;
} CuvAlarmRule;

/* Zeroed, it is clear. */
typedef struct {
  gboolean raised;
  double exceeded_seconds; /* Toward raising. */
  double safe_seconds;     /* Toward clearing. */
} CuvAlarmState;

/* Refuses a rule that can never raise, or never clear. */
gboolean cuv_alarm_rule_check(const CuvAlarmRule *rule, GError **error);

/* In these, a `value` of NaN is one that was left out because nothing reached the threshold. */
gboolean cuv_alarm_exceeds(const CuvAlarmRule *rule, double value);
double cuv_alarm_nearer_limit(const CuvAlarmRule *rule, double value);

/* Takes one frame, and returns whether the state changed. */
gboolean cuv_alarm_step(CuvAlarmState *state, const CuvAlarmRule *rule, double value,
                        double seconds);
