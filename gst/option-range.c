#include "gst/option-range.h"

#include "gst/errors.h"
#include "ops/error.h"

static GQuark option_quark(void) {
  return g_quark_from_static_string("cuv-range-option");
}

static GQuark refusals_quark(void) {
  return g_quark_from_static_string("cuv-range-refusals");
}

static void let_everything_through(gpointer data, gpointer unused) {
  GParamSpecClass *class = data;
  class->value_validate = NULL;
#if GLIB_CHECK_VERSION(2, 74, 0)
  class->value_is_valid = NULL;
#endif
}

/* The spec's type derives from `parent`. It needs no lock: classes are initialised one at a time.
 */
static gpointer new_spec(GType parent, const CuvOption *option, GParamFlags flags) {
  GTypeQuery query;
  g_type_query(parent, &query);
  g_autofree char *name = g_strconcat("Cuv", query.type_name, NULL);
  GTypeInfo info = {query.class_size, .class_init = let_everything_through,
                    .instance_size = query.instance_size};
  GType type = g_type_from_name(name);
  type = type ? type : g_type_register_static(parent, name, &info, 0);
  GParamSpec *spec = g_param_spec_internal(type, option->name, option->name, option->help, flags);
  g_param_spec_set_qdata(spec, option_quark(), (gpointer)option);
  return spec;
}

#define WITH_RANGE(spec, option)                                                                   \
  ((spec)->minimum = (option)->least, (spec)->maximum = (option)->most,                            \
   (spec)->default_value = (option)->fallback, G_PARAM_SPEC(spec))

GParamSpec *cuv_range_spec(const CuvOption *option, GParamFlags flags) {
  if (option->kind == CUV_OPTION_INT) {
    GParamSpecInt *spec = new_spec(G_TYPE_PARAM_INT, option, flags);
    return WITH_RANGE(spec, option);
  }
  if (option->kind == CUV_OPTION_UINT) {
    GParamSpecUInt *spec = new_spec(G_TYPE_PARAM_UINT, option, flags);
    return WITH_RANGE(spec, option);
  }
  GParamSpecDouble *spec = new_spec(G_TYPE_PARAM_DOUBLE, option, flags);
  return WITH_RANGE(spec, option);
}

static char *describe_number(const CuvOption *option, const GValue *value) {
  GValue as_double = G_VALUE_INIT;
  g_value_transform(value, g_value_init(&as_double, G_TYPE_DOUBLE));
  double number = g_value_get_double(&as_double);
  if (number >= option->least && number <= option->most)
    return NULL;
  return g_strdup_printf("%s=%.10g is outside its range, %.10g to %.10g", option->name, number,
                         option->least, option->most);
}

/* NULL if there is no fault. */
static char *describe_fault(GParamSpec *spec, const GValue *value) {
  gboolean is_list = GST_VALUE_HOLDS_ARRAY(value);
  const CuvOption *option = g_param_spec_get_qdata(
      is_list ? ((GstParamSpecArray *)spec)->element_spec : spec, option_quark());
  guint count = is_list ? gst_value_array_get_size(value) : 1;
  char *fault = NULL;
  for (guint i = 0; option && !fault && i < count; i++)
    fault = describe_number(option, is_list ? gst_value_array_get_value(value, i) : value);
  return fault;
}

gboolean cuv_range_has(GParamSpec *spec, const GValue *value) {
  g_autofree char *fault = describe_fault(spec, value);
  return !fault;
}

/* From a property's spec to its fault. The object lock guards it. */
static GHashTable *refusals_of(GstElement *element) {
  GHashTable *refusals = g_object_get_qdata(G_OBJECT(element), refusals_quark());
  if (!refusals) {
    refusals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_object_set_qdata_full(G_OBJECT(element), refusals_quark(), refusals,
                            (GDestroyNotify)g_hash_table_unref);
  }
  return refusals;
}

gboolean cuv_range_admit(GstElement *element, GParamSpec *spec, const GValue *value) {
  g_autofree char *fault = describe_fault(spec, value);
  GST_OBJECT_LOCK(element);
  gboolean is_running = MAX(GST_STATE(element), GST_STATE_NEXT(element)) >= GST_STATE_PAUSED;
  if (!fault)
    g_hash_table_remove(refusals_of(element), spec);
  else if (!is_running)
    g_hash_table_insert(refusals_of(element), spec, g_strdup(fault));
  GST_OBJECT_UNLOCK(element);
  if (fault && is_running)
    cuv_post_warning(element, "%s, and is ignored", fault);
  return !fault;
}

gboolean cuv_range_check(GstElement *element, GError **error) {
  GHashTableIter refusals;
  gpointer fault;
  GST_OBJECT_LOCK(element);
  g_hash_table_iter_init(&refusals, refusals_of(element));
  gboolean is_good = !g_hash_table_iter_next(&refusals, NULL, &fault) ||
                     cuv_fail(error, CUV_ERROR_SETTINGS, "%s", (const char *)fault);
  GST_OBJECT_UNLOCK(element);
  return is_good;
}
