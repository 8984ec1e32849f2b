#include "tests/reference/alarm.h"

static bool exceeds(const ReferenceRule *rule, ReferenceFrame frame) {
  return frame.has_value && ((rule->has_above && frame.value >= rule->above) ||
                             (rule->has_below && frame.value <= rule->below));
}

static bool is_safe(const ReferenceRule *rule, ReferenceFrame frame) {
  if (!frame.has_value)
    return !rule->has_below;
  return (!rule->has_above || frame.value < rule->above - rule->hysteresis) &&
         (!rule->has_below || frame.value > rule->below + rule->hysteresis);
}

/* In some stretch that ends at `last`, exceeding frames outlast the others by the dwell. */
static bool raises(const ReferenceRule *rule, const ReferenceFrame *frames, int first, int last) {
  int balance = 0;
  for (int i = last; i >= first && exceeds(rule, frames[last]); i--) {
    balance += exceeds(rule, frames[i]) ? frames[i].ms : -frames[i].ms;
    if (balance >= rule->dwell_ms)
      return true;
  }
  return false;
}

/* Some stretch that ends at `last` is all safe, and long enough. */
static bool clears(const ReferenceRule *rule, const ReferenceFrame *frames, int first, int last) {
  int ms = 0;
  for (int i = last; i >= first && is_safe(rule, frames[i]); i--) {
    ms += frames[i].ms;
    if (ms >= rule->clear_ms)
      return true;
  }
  return false;
}

void reference_alarm(const ReferenceRule *rule, const ReferenceFrame *frames, int count,
                     bool *raised) {
  bool state = false;
  for (int i = 0, after_change = 0; i < count; i++) {
    if (state ? clears(rule, frames, after_change, i) : raises(rule, frames, after_change, i)) {
      state = !state;
      after_change = i + 1;
    }
    raised[i] = state;
  }
}
