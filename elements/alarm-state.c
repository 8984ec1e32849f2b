#include "elements/alarm-state.h"

#include "ops/error.h"

#include <math.h>

/* Limits are decimal numbers, so 30.1 - 30 must not count as more than 0.1. */
static gboolean is_beyond(double high, double low, double margin) {
  return high - low > margin + 1e-14 * fmax(fabs(high), fabs(low));
}

gboolean cuv_alarm_rule_check(const CuvAlarmRule *rule, GError **error) {
  gboolean has_above = cuv_upper_limit_is_set(rule->above);
  gboolean has_below = cuv_lower_limit_is_set(rule->below);
  if (!has_above && !has_below)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "Neither above nor below is set");
  if (has_above && has_below && !is_beyond(rule->above, rule->below, 2 * rule->hysteresis))
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "No value is safe between below=%g and above=%g with hysteresis=%g",
                    rule->below, rule->above, rule->hysteresis);
  return TRUE;
}

gboolean cuv_alarm_exceeds(const CuvAlarmRule *rule, double value) {
  return (cuv_upper_limit_is_set(rule->above) && value >= rule->above) ||
         (cuv_lower_limit_is_set(rule->below) && value <= rule->below);
}

double cuv_alarm_nearer_limit(const CuvAlarmRule *rule, double value) {
  if (!cuv_lower_limit_is_set(rule->below))
    return rule->above;
  if (!cuv_upper_limit_is_set(rule->above))
    return rule->below;
  return rule->above - value <= value - rule->below ? rule->above : rule->below;
}

/* What has sunk out of sight is safe from an upper limit, but not from a lower one. */
static gboolean is_safe(const CuvAlarmRule *rule, double value) {
  gboolean has_below = cuv_lower_limit_is_set(rule->below);
  if (isnan(value))
    return !has_below;
  return (!cuv_upper_limit_is_set(rule->above) ||
          is_beyond(rule->above, value, rule->hysteresis)) &&
         (!has_below || is_beyond(value, rule->below, rule->hysteresis));
}

/* Durations are whole nanoseconds, so 60 frames at 60 fps may fall just short of a second. */
static gboolean has_lasted(double seconds, double wanted) {
  return seconds >= wanted * (1 - 1e-6);
}

static gboolean should_raise(CuvAlarmState *state, const CuvAlarmRule *rule, double value,
                             double seconds) {
  gboolean exceeds = cuv_alarm_exceeds(rule, value);
  state->exceeded_seconds = fmax(state->exceeded_seconds + (exceeds ? seconds : -seconds), 0);
  return exceeds && has_lasted(state->exceeded_seconds, rule->dwell_seconds);
}

static gboolean should_clear(CuvAlarmState *state, const CuvAlarmRule *rule, double value,
                             double seconds) {
  gboolean safe = is_safe(rule, value);
  state->safe_seconds = safe ? state->safe_seconds + seconds : 0;
  return safe && has_lasted(state->safe_seconds, rule->clear_seconds);
}

gboolean cuv_alarm_step(CuvAlarmState *state, const CuvAlarmRule *rule, double value,
                        double seconds) {
  gboolean changes = state->raised ? should_clear(state, rule, value, seconds)
                                   : should_raise(state, rule, value, seconds);
  if (changes)
    *state = (CuvAlarmState){.raised = !state->raised};
  return changes;
}
