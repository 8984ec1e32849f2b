#include "elements/alarm-watch.h"

#include "elements/histogram.h"
#include "elements/label.h"
#include "gst/result-meta.h"
#include "ops/error.h"

#include <math.h>
#include <string.h>

static const CuvField *field_with_suffix(const CuvResult *result, const char *stem,
                                         const char *suffix) {
  for (const CuvField *field = result->type->record.fields; field->name; field++)
    if (g_str_has_prefix(field->name, stem) && g_str_equal(field->name + strlen(stem), suffix))
      return field;
  return NULL;
}

static const CuvField *field_called(const CuvResult *result, const char *name) {
  return field_with_suffix(result, name, "");
}

static const CuvLabelResult *as_labels(const CuvResult *result) {
  return result->type == &cuv_label_result_type ? (const CuvLabelResult *)result : NULL;
}

static gboolean watches(const CuvWatch *watch, const char *field) {
  return g_str_equal(watch->field->name, field);
}

/* Whether a value that is missing will come with the next region. */
static gboolean awaits_region(const CuvWatch *watch) {
  const CuvLabelResult *labels = as_labels(watch->result);
  return labels && labels->labels.count == 0 &&
         (labels->can_cut_dark || !watches(watch, "threshold-dark"));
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
  if (!at && !awaits_region(watch))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "'%s' gives no value for field='%s'", result->source,
                    field->name);
  return TRUE;
}

static gboolean read_coordinate(const CuvWatch *watch, const char *suffix, guint32 *coordinate) {
  const CuvField *field = field_with_suffix(watch->result, watch->field->name, suffix);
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
  return watches(watch, "max") ? as_labels(watch->result) : NULL;
}

double cuv_watch_floor(const CuvWatch *watch) {
  return as_hottest_region(watch) ? as_hottest_region(watch)->least_max : -INFINITY;
}

static gboolean check_floor(const CuvWatch *watch, const char *name, double limit, GError **error) {
  if (limit < cuv_watch_floor(watch))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "%s=%g is hidden by threshold=%g of '%s'", name,
                    limit, cuv_watch_floor(watch), watch->result->source);
  return TRUE;
}

gboolean cuv_watch_check(const CuvWatch *watch, const CuvAlarmRule *rule, GError **error) {
  const CuvLabelResult *labels = as_hottest_region(watch);
  gboolean has_above = cuv_upper_limit_is_set(rule->above);
  gboolean has_below = cuv_lower_limit_is_set(rule->below);
  if (labels && has_above && rule->above > labels->most_max)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "above=%g is hidden by threshold-max=%g of '%s'",
                    rule->above, labels->most_max, watch->result->source);
  return (!has_above || check_floor(watch, "above", rule->above, error)) &&
         (!has_below || check_floor(watch, "below", rule->below, error));
}

static char *find_limit_out_of_reach(const CuvWatch *watch, const CuvAlarmRule *rule,
                                     guint32 top_sample) {
  if (watch->field->kind != CUV_FIELD_SAMPLE && watch->field->kind != CUV_FIELD_LEVEL)
    return NULL;
  double least = cuv_result_reading(watch->result, 0);
  double most = cuv_result_reading(watch->result, top_sample);
  gboolean too_high = cuv_upper_limit_is_set(rule->above) && rule->above > most;
  gboolean too_low = cuv_lower_limit_is_set(rule->below) && rule->below < least;
  if (!too_high && !too_low)
    return NULL;
  return g_strdup_printf("%s=%g is out of reach: its readings go from %g to %g",
                         too_high ? "above" : "below", too_high ? rule->above : rule->below, least,
                         most);
}

static char *find_in_labels(const CuvWatch *watch, const CuvAlarmRule *rule) {
  const CuvLabelResult *labels = as_labels(watch->result);
  gboolean watches_growth = cuv_upper_limit_is_set(rule->above) && !watches(watch, "count");
  if (watches_growth && watches(watch, "max") && isfinite(labels->most_max))
    return g_strdup_printf("a spot that passes threshold-max=%g is no longer seen",
                           labels->most_max);
  if (watches_growth && labels->max_area > 0)
    return g_strdup_printf("a region that grows past max-area=%" G_GUINT64_FORMAT
                           " is no longer seen",
                           labels->max_area);
  return find_limit_out_of_reach(watch, rule, labels->top_sample);
}

static char *find_in_histogram(const CuvWatch *watch, const CuvAlarmRule *rule) {
  const CuvHistogramResult *result = (const CuvHistogramResult *)watch->result;
  const CuvHistogram *histogram = &result->histogram;
  if (watches(watch, "saturated") && result->bit_depth == 0 && histogram->top_sample == G_MAXUINT16)
    return g_strdup("without bit-depth, only a sample of 65535 counts as saturated");
  if ((watches(watch, "overflow") || watches(watch, "underflow")) && histogram->range_follows_frame)
    return g_strdup("its range follows each frame, so nothing lies outside it");
  return find_limit_out_of_reach(watch, rule, histogram->top_sample);
}

char *cuv_watch_find_blind_spot(const CuvWatch *watch, const CuvAlarmRule *rule) {
  if (watch->result->type == &cuv_histogram_result_type)
    return find_in_histogram(watch, rule);
  return as_labels(watch->result) ? find_in_labels(watch, rule) : NULL;
}
