#include "gst/result.h"

#include "ops/memory.h"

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
  result->scale = 1;
  return result;
}

CuvResult *cuv_result_ref(CuvResult *result) {
  return g_atomic_rc_box_acquire(result);
}

static void clear_result(gpointer data) {
  CuvResult *result = data;
  if (result->type->clear)
    result->type->clear(result);
  g_free(result->source);
  g_free(result->unit);
  g_clear_pointer(&result->mask, cuv_mask_unref);
}

void cuv_result_unref(CuvResult *result) {
  g_atomic_rc_box_release_full(result, clear_result);
}

void cuv_result_stamp(CuvResult *result, GstBaseTransform *element, const GstBuffer *buffer,
                      guint64 frame, const char *unit) {
  const GstSegment *segment = &element->segment;
  result->source = gst_object_get_name(GST_OBJECT(element));
  result->origin = element;
  result->wall_clock = g_get_real_time();
  result->timestamp = GST_BUFFER_PTS(buffer);
  result->duration = GST_BUFFER_DURATION(buffer);
  result->stream_time = result->running_time = GST_CLOCK_TIME_NONE;
  if (segment->format == GST_FORMAT_TIME) {
    result->stream_time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, result->timestamp);
    result->running_time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, result->timestamp);
  }
  result->frame = frame;
  result->unit = g_utf8_make_valid(unit ? unit : "", -1);
}

/* Scales and offsets are decimal numbers. Rounding to 14 digits of the larger term takes their
 * binary error away, so 30315 x 0.01 - 273.15 is 30 and meets a limit of 30. Adding 0 turns
 * -0 into 0. */
double cuv_result_reading(const CuvResult *result, double counts) {
  if (result->scale == 1 && result->offset == 0)
    return counts;
  double scaled = counts * result->scale, reading = scaled + result->offset;
  double steps = exp10(13 - floor(log10(fmax(fabs(scaled), fabs(result->offset)))));
  return isnormal(steps) ? round(reading * steps) / steps + 0.0 : reading;
}

double cuv_field_number(const CuvField *field, const CuvResult *result, const void *value) {
  switch (field->kind) {
  case CUV_FIELD_UINT:
    return *(const guint32 *)value;
  case CUV_FIELD_COUNT:
    return (double)*(const guint64 *)value;
  case CUV_FIELD_DOUBLE:
    return *(const double *)value;
  case CUV_FIELD_SAMPLE:
    return cuv_result_reading(result, *(const guint32 *)value);
  case CUV_FIELD_LEVEL:
    return cuv_result_reading(result, *(const double *)value);
  case CUV_FIELD_SPREAD:
    return *(const double *)value * result->scale;
  default:
    return NAN;
  }
}

static gboolean has_value(CuvFieldKind kind, const void *value) {
  switch (kind) {
  case CUV_FIELD_DOUBLE:
    return isfinite(*(const double *)value);
  case CUV_FIELD_TEXT:
  case CUV_FIELD_NUMBERS:
  case CUV_FIELD_POINTS:
    return *(const gconstpointer *)value != NULL;
  default:
    return TRUE;
  }
}

const void *cuv_field_find(const CuvField *field, const CuvResult *result, const void *record) {
  const void *value = G_STRUCT_MEMBER_P(record, field->offset);
  gboolean is_present = !field->is_present || field->is_present(result);
  return is_present && has_value(field->kind, value) ? value : NULL;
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

static gsize count_numbers(const CuvField *field, const CuvResult *result, const void *record) {
  GBytes *const *bytes = cuv_field_find(field, result, record);
  return bytes ? g_bytes_get_size(*bytes) / sizeof(guint32) : 0;
}

/* A message shares the result's bulk numbers, while JSON makes a value of each. */
static gsize count_values(const CuvField *fields, const CuvResult *result, const void *record,
                          CuvResultForm form) {
  gsize count = 0;
  for (const CuvField *field = fields; field->name; field++) {
    count++;
    if (field->kind == CUV_FIELD_RECORDS) {
      for (guint32 i = 0; i < cuv_field_length(field, record); i++)
        count +=
            count_values(field->item->fields, result, cuv_field_record(field, record, i), form);
    } else if (form == CUV_RESULT_AS_JSON &&
               (field->kind == CUV_FIELD_NUMBERS || field->kind == CUV_FIELD_POINTS)) {
      count += count_numbers(field, result, record);
    }
  }
  return count;
}

gboolean cuv_result_check_room(const CuvResult *result, CuvResultForm form, GError **error) {
  static const gsize bytes_per_value[] = {[CUV_RESULT_AS_MESSAGE] = 64, [CUV_RESULT_AS_JSON] = 300};
  gsize values = count_values(result->type->record.fields, result, result, form);
  return cuv_check_room(values * bytes_per_value[form],
                        "a result's lists, which max-regions and bins limit", error);
}
