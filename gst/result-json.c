/* A result as a line of JSON. */
#include "gst/result.h"

#include <json-glib/json-glib.h>

static void add_fields(JsonObject *object, const CuvField *fields, const CuvResult *result,
                       const void *record);

static void set_text(JsonObject *object, const char *name, const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  json_object_set_string_member(object, name, valid);
}

static JsonArray *list_numbers(const guint32 *numbers, gsize count) {
  JsonArray *list = json_array_sized_new(count);
  for (gsize i = 0; i < count; i++)
    json_array_add_int_element(list, GST_READ_UINT32_LE(numbers + i));
  return list;
}

static JsonArray *list_bytes(const CuvField *field, GBytes *bytes) {
  const guint32 *numbers = g_bytes_get_data(bytes, NULL);
  gsize count = g_bytes_get_size(bytes) / sizeof *numbers;
  if (field->kind == CUV_FIELD_NUMBERS)
    return list_numbers(numbers, count);
  JsonArray *points = json_array_sized_new(count / 2);
  for (gsize i = 0; i < count; i += 2)
    json_array_add_array_element(points, list_numbers(numbers + i, 2));
  return points;
}

static JsonArray *list_items(const CuvField *field, const CuvResult *result, const void *record) {
  JsonArray *list = json_array_new();
  for (guint32 i = 0; i < cuv_field_length(field, record); i++) {
    if (field->kind == CUV_FIELD_SAMPLES) {
      const guint32 *samples = G_STRUCT_MEMBER_P(record, field->offset);
      json_array_add_double_element(list, cuv_result_reading(result, samples[i]));
    } else {
      JsonObject *item = json_object_new();
      add_fields(item, field->item->fields, result, cuv_field_record(field, record, i));
      json_array_add_object_element(list, item);
    }
  }
  return list;
}

static void add_fields(JsonObject *object, const CuvField *fields, const CuvResult *result,
                       const void *record) {
  for (const CuvField *field = fields; field->name; field++) {
    const void *at = cuv_field_find(field, result, record);
    if (!at)
      continue;
    switch (field->kind) {
    case CUV_FIELD_UINT:
      json_object_set_int_member(object, field->name, *(const guint32 *)at);
      break;
    case CUV_FIELD_COUNT:
    case CUV_FIELD_TIME:
      if (*(const guint64 *)at == GST_CLOCK_TIME_NONE)
        json_object_set_null_member(object, field->name);
      else
        json_object_set_int_member(object, field->name, *(const guint64 *)at);
      break;
    case CUV_FIELD_DOUBLE:
    case CUV_FIELD_SAMPLE:
    case CUV_FIELD_LEVEL:
    case CUV_FIELD_SPREAD:
      json_object_set_double_member(object, field->name, cuv_field_number(field, result, at));
      break;
    case CUV_FIELD_BOOLEAN:
      json_object_set_boolean_member(object, field->name, *(const gboolean *)at);
      break;
    case CUV_FIELD_TEXT:
      set_text(object, field->name, *(const char *const *)at);
      break;
    case CUV_FIELD_NUMBERS:
    case CUV_FIELD_POINTS:
      json_object_set_array_member(object, field->name, list_bytes(field, *(GBytes *const *)at));
      break;
    case CUV_FIELD_SAMPLES:
    case CUV_FIELD_RECORDS:
      json_object_set_array_member(object, field->name, list_items(field, result, record));
      break;
    }
  }
}

static char *format_wall_clock(gint64 microseconds) {
  g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC);
  g_autoptr(GDateTime) moment = g_date_time_add(second, microseconds % G_USEC_PER_SEC);
  return g_date_time_format(moment, CUV_JSON_TIME_FORMAT);
}

/* json-glib 1.6 adds ".0" to any number with no point, and so writes 1e+20.0. */
static void mend_exponents(GString *line) {
  gboolean is_quoted = FALSE, in_exponent = FALSE;
  char *to = line->str;
  for (const char *at = line->str; *at; at++) {
    if (in_exponent && *at == '.') {
      at++; /* Past the 0 too. */
      continue;
    }
    is_quoted ^= *at == '"';
    in_exponent = !is_quoted && (*at == 'e' || (in_exponent && strchr("+-0123456789", *at)));
    if (*at == '\\')
      *to++ = *at++;
    *to++ = *at;
  }
  g_string_truncate(line, to - line->str);
}

void cuv_result_append_json(const CuvResult *result, GString *text) {
  g_autoptr(JsonObject) object = json_object_new();
  g_autofree char *time = format_wall_clock(result->wall_clock);
  set_text(object, "type", result->type->record.name);
  set_text(object, "source", result->source);
  set_text(object, "time", time);
  add_fields(object, cuv_result_common_fields, result, result);
  add_fields(object, result->type->record.fields, result, result);

  g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), object);
  g_autoptr(JsonGenerator) generator = json_generator_new();
  json_generator_set_root(generator, root);
  g_autoptr(GString) line = json_generator_to_gstring(generator, g_string_new(NULL));
  mend_exponents(line);
  /* The one control character that json-glib 1.6 forgets to escape. */
  g_string_replace(line, "\x1f", "\\u001f", 0);
  g_string_append_c(g_string_append_len(text, line->str, line->len), '\n');
}
