#include "elements/alarm-watch.h"

#include "elements/label.h"
#include "gst/result-meta.h"
#include "ops/error.h"

#include <math.h>

static const CuvField *field_called(const CuvResult *result, const char *name) {
  for (const CuvField *field = result->type->record.fields; field->name; field++)
    if (g_str_equal(field->name, name))
      return field;
  return NULL;
}

static const CuvLabelResult *as_labels(const CuvResult *result) {
  return result->type == &cuv_label_result_type ? (const CuvLabelResult *)result : NULL;
}

/* Other alarms' results are not measurements. */
static const CuvResult *next_measurement(GstBuffer *buffer, gpointer *state) {
  const CuvResult *result;
  do
    result = cuv_buffer_next_result(buffer, state);
  while (result && result->type->is_event);
  return result;
}

static gboolean fail_to_find(GstBuffer *buffer, const char *source, const char *field,
                             GError **error) {
  g_autoptr(GString) present = g_string_new(NULL);
  gpointer state = NULL;
  for (const CuvResult *result; (result = next_measurement(buffer, &state));)
    g_string_append_printf(present, "%s'%s'", present->len ? ", " : "", result->source);
  if (present->len == 0)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "A frame has no results: is there a measuring element before the alarm?");
  if (source)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "No result is from source='%s'. The frame has those of %s", source,
                    present->str);
  return cuv_fail(error, CUV_ERROR_SETTINGS, "field='%s' is in none of the results of %s", field,
                  present->str);
}

static gboolean find_result(CuvWatch *watch, GstBuffer *buffer, const char *source,
                            const char *field, GError **error) {
  gpointer state = NULL;
  for (const CuvResult *result; (result = next_measurement(buffer, &state));) {
    gboolean fits = source ? g_str_equal(result->source, source) : !!field_called(result, field);
    if (!fits || result == watch->result)
      continue;
    if (watch->result && source)
      return cuv_fail(error, CUV_ERROR_SETTINGS, "source='%s' names more than one result", source);
    if (watch->result)
      return cuv_fail(error, CUV_ERROR_SETTINGS,
                      "Both '%s' and '%s' have field='%s': choose one with source",
                      watch->result->source, result->source, field);
    watch->result = result;
  }
  return watch->result || fail_to_find(buffer, source, field, error);
}

static gboolean read_value(CuvWatch *watch, GError **error) {
  const CuvResult *result = watch->result;
  const CuvField *field = watch->field;
  const void *at = cuv_field_find(field, result, result);
  watch->value = at ? cuv_field_number(field, result, at) : NAN;
  if (at && isnan(watch->value))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "field='%s' of '%s' is not a single number",
                    field->name, result->source);
  if (!at && !(as_labels(result) && as_labels(result)->labels.count == 0))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "'%s' gives no value for field='%s'", result->source,
                    field->name);
  return TRUE;
}

static gboolean read_coordinate(const CuvWatch *watch, const char *suffix, guint32 *coordinate) {
  g_autofree char *name = g_strconcat(watch->field->name, suffix, NULL);
  const CuvField *field = field_called(watch->result, name);
  const guint32 *at = field ? cuv_field_find(field, watch->result, watch->result) : NULL;
  if (at)
    *coordinate = *at;
  return at != NULL;
}

gboolean cuv_watch_find(CuvWatch *watch, GstBuffer *buffer, const char *source, const char *field,
                        GError **error) {
  *watch = (CuvWatch){0};
  if (!field)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "field is not set");
  if (!find_result(watch, buffer, source, field, error))
    return FALSE;
  watch->field = field_called(watch->result, field);
  if (!watch->field)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "The %s result of '%s' has no field='%s' of its own",
                    watch->result->type->record.name, source, field);
  gboolean is_whole = watch->field->kind == CUV_FIELD_UINT || watch->field->kind == CUV_FIELD_COUNT;
  watch->unit = is_whole ? "counts" : watch->result->unit;
  watch->has_position =
      read_coordinate(watch, "-x", &watch->x) && read_coordinate(watch, "-y", &watch->y);
  return read_value(watch, error);
}

static const CuvLabelResult *as_hottest_region(const CuvWatch *watch) {
  return g_str_equal(watch->field->name, "max") ? as_labels(watch->result) : NULL;
}

double cuv_watch_floor(const CuvWatch *watch) {
  return as_hottest_region(watch) ? as_hottest_region(watch)->least_max : -INFINITY;
}

static gboolean check_floor(const CuvWatch *watch, const char *name, double limit, GError **error) {
  if (cuv_alarm_limit_is_set(limit) && limit < cuv_watch_floor(watch))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "%s=%g is hidden by threshold=%g of '%s'", name,
                    limit, cuv_watch_floor(watch), watch->result->source);
  return TRUE;
}

gboolean cuv_watch_check(const CuvWatch *watch, const CuvAlarmRule *rule, GError **error) {
  const CuvLabelResult *labels = as_hottest_region(watch);
  if (labels && cuv_alarm_limit_is_set(rule->above) && rule->above > labels->most_max)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "above=%g is hidden by threshold-max=%g of '%s'",
                    rule->above, labels->most_max, watch->result->source);
  return check_floor(watch, "above", rule->above, error) &&
         check_floor(watch, "below", rule->below, error);
}
