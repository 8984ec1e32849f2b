/* A result as the structure of a bus message. */
#include "gst/result.h"
#include "ops/lock.h"

/* The names of a table's fields. Looking them up was a quarter of the cost of a message. */
static const GQuark *names_of(const CuvField *fields) {
  static GMutex lock;
  static GHashTable *tables;
  CUV_HOLD(&lock);
  if (!tables)
    tables = g_hash_table_new(NULL, NULL);
  GArray *names = g_hash_table_lookup(tables, fields);
  if (!names) {
    names = g_array_new(FALSE, FALSE, sizeof(GQuark));
    for (const CuvField *field = fields; field->name; field++)
      g_array_append_vals(names, &(GQuark){g_quark_from_string(field->name)}, 1);
    g_hash_table_insert(tables, (gpointer)fields, names);
  }
  return (const GQuark *)names->data;
}

static void add_fields(GstStructure *structure, const CuvField *fields, const CuvResult *result,
                       const void *record);

static void set_list(GValue *list, const CuvField *field, const CuvResult *result,
                     const void *record) {
  guint32 length = cuv_field_length(field, record);
  gst_value_array_init(list, length);
  for (guint32 i = 0; i < length; i++) {
    GValue item = G_VALUE_INIT;
    if (field->kind == CUV_FIELD_SAMPLES) {
      const guint32 *samples = G_STRUCT_MEMBER_P(record, field->offset);
      g_value_set_double(g_value_init(&item, G_TYPE_DOUBLE),
                         cuv_result_reading(result, samples[i]));
    } else {
      GstStructure *structure = gst_structure_new_empty(field->item->name);
      add_fields(structure, field->item->fields, result, cuv_field_record(field, record, i));
      g_value_take_boxed(g_value_init(&item, GST_TYPE_STRUCTURE), structure);
    }
    gst_value_array_append_and_take_value(list, &item);
  }
}

/* `at` is where the field lies in `record`. */
static void set_value(GValue *value, const CuvField *field, const CuvResult *result,
                      const void *record, const void *at) {
  switch (field->kind) {
  case CUV_FIELD_UINT:
    g_value_set_uint(g_value_init(value, G_TYPE_UINT), *(const guint32 *)at);
    break;
  case CUV_FIELD_COUNT:
  case CUV_FIELD_TIME:
    g_value_set_uint64(g_value_init(value, G_TYPE_UINT64), *(const guint64 *)at);
    break;
  case CUV_FIELD_DOUBLE:
  case CUV_FIELD_SAMPLE:
  case CUV_FIELD_LEVEL:
  case CUV_FIELD_SPREAD:
    g_value_set_double(g_value_init(value, G_TYPE_DOUBLE), cuv_field_number(field, result, at));
    break;
  case CUV_FIELD_BOOLEAN:
    g_value_set_boolean(g_value_init(value, G_TYPE_BOOLEAN), *(const gboolean *)at);
    break;
  case CUV_FIELD_TEXT:
    g_value_take_string(g_value_init(value, G_TYPE_STRING),
                        g_utf8_make_valid(*(const char *const *)at, -1));
    break;
  case CUV_FIELD_NUMBERS:
  case CUV_FIELD_POINTS:
    g_value_set_boxed(g_value_init(value, G_TYPE_BYTES), *(GBytes *const *)at);
    break;
  case CUV_FIELD_SAMPLES:
  case CUV_FIELD_RECORDS:
    set_list(value, field, result, record);
    break;
  }
}

static void add_fields(GstStructure *structure, const CuvField *fields, const CuvResult *result,
                       const void *record) {
  const GQuark *names = names_of(fields);
  for (const CuvField *field = fields; field->name; field++) {
    const void *at = cuv_field_find(field, result, record);
    if (!at)
      continue;
    GValue value = G_VALUE_INIT;
    set_value(&value, field, result, record, at);
    gst_structure_id_take_value(structure, names[field - fields], &value);
  }
}

GstStructure *cuv_result_to_structure(const CuvResult *result) {
  GstStructure *structure = gst_structure_new_empty(result->type->record.name);
  add_fields(structure, cuv_result_common_fields, result, result);
  add_fields(structure, result->type->record.fields, result, result);
  return structure;
}
