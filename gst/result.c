#include "gst/result.h"

#include <math.h>

const CuvField cuv_result_common_fields[] = {
    {"timestamp", CUV_FIELD_TIME, offsetof(CuvResult, timestamp)},
    {"stream-time", CUV_FIELD_TIME, offsetof(CuvResult, stream_time)},
    {"running-time", CUV_FIELD_TIME, offsetof(CuvResult, running_time)},
    {"duration", CUV_FIELD_TIME, offsetof(CuvResult, duration)},
    {"frame", CUV_FIELD_COUNT, offsetof(CuvResult, frame)},
    {"backend", CUV_FIELD_TEXT, offsetof(CuvResult, backend)},
    {"unit", CUV_FIELD_TEXT, offsetof(CuvResult, unit)},
    {0},
};

CuvResult *cuv_result_new(const CuvResultType *type) {
  CuvResult *result = g_atomic_rc_box_alloc0(type->record.size);
  result->type = type;
  return result;
}

CuvResult *cuv_result_ref(CuvResult *result) {
  return g_atomic_rc_box_acquire(result);
}

static void clear_result(gpointer data) {
  CuvResult *result = data;
  result->type->clear(result);
  g_free(result->source);
}

void cuv_result_unref(CuvResult *result) {
  g_atomic_rc_box_release_full(result, clear_result);
}

const void *cuv_field_find(const CuvField *field, const CuvResult *result, const void *record) {
  const void *value = G_STRUCT_MEMBER_P(record, field->offset);
  gboolean is_bytes = field->kind == CUV_FIELD_NUMBERS || field->kind == CUV_FIELD_POINTS;
  if ((field->is_present && !field->is_present(result)) ||
      (field->kind == CUV_FIELD_DOUBLE && !isfinite(*(const double *)value)) ||
      (is_bytes && !*(GBytes *const *)value))
    return NULL;
  return value;
}

guint32 cuv_field_length(const CuvField *field, const void *record) {
  return G_STRUCT_MEMBER(guint32, record, field->count_offset);
}

const void *cuv_field_record(const CuvField *field, const void *record, gsize index) {
  return G_STRUCT_MEMBER(const char *, record, field->offset) + index * field->item->size;
}

gboolean cuv_result_is_due(const CuvResult *result, GstClockTime interval, GstClockTime *last) {
  GstClockTime now = result->running_time;
  /* Time that is unknown, or runs backward after a seek, must not silence results. */
  if (!GST_CLOCK_TIME_IS_VALID(now))
    return TRUE;
  if (GST_CLOCK_TIME_IS_VALID(*last) && now >= *last && now - *last < interval)
    return FALSE;
  *last = now;
  return TRUE;
}
