/* Finds the number that an alarm watches, among the results on a buffer. */
#pragma once

#include "elements/alarm-state.h"
#include "gst/result.h"

typedef struct {
  const CuvResult *result; /* The buffer's. */
  const CuvField *field;
  double value;     /* NaN if it is left out because there is no region. */
  const char *unit; /* Of the value. It lasts as long as the result. */
  gboolean has_position;
  guint32 x, y; /* From the fields of the same name with "-x" and "-y". */
} CuvWatch;

/* `source` may be NULL. Anything but one result with that field, as a number, is an error. */
gboolean cuv_watch_find(CuvWatch *watch, GstBuffer *buffer, const char *source, const char *field,
                        GError **error);

/* Refuses a limit that the source's thresholds hide. */
gboolean cuv_watch_check(const CuvWatch *watch, const CuvAlarmRule *rule, GError **error);

/* Why the source can miss what the rule watches for, as text to free; or NULL. */
char *cuv_watch_find_blind_spot(const CuvWatch *watch, const CuvAlarmRule *rule);

/* The reading under which the value is left out, or -INFINITY. */
double cuv_watch_floor(const CuvWatch *watch);
