#include "gst/options.h"

#include "gst/option-range.h"
#include "gst/stream.h"

typedef struct {
  const CuvOption *option;
  void *(*settings_of)(GObject *element);
} Binding;

/* The key of a spec's Binding, and of an element's array of texts. */
static G_DEFINE_QUARK(CuvOptions, options)

static GParamSpec *make_spec(const CuvOption *option) {
  const char *name = option->name, *help = option->help;
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;
  flags |= option->read_at_start ? GST_PARAM_MUTABLE_READY : GST_PARAM_MUTABLE_PLAYING;
  GParamFlags scalar_flags = flags | (option->read_at_start ? 0 : GST_PARAM_CONTROLLABLE);

  switch (option->kind) {
  case CUV_OPTION_BOOLEAN:
    return g_param_spec_boolean(name, name, help, option->fallback != 0, scalar_flags);
  case CUV_OPTION_INT:
  case CUV_OPTION_UINT:
  case CUV_OPTION_DOUBLE:
    return cuv_range_spec(option, scalar_flags);
  case CUV_OPTION_NANOSECONDS:
    return g_param_spec_uint64(name, name, help, 0, G_MAXUINT64, option->fallback, scalar_flags);
  case CUV_OPTION_ENUM:
    return g_param_spec_enum(name, name, help, option->enum_type(), option->fallback, scalar_flags);
  case CUV_OPTION_TEXT:
    return g_param_spec_string(name, name, help, option->fallback_text, flags);
  case CUV_OPTION_DOUBLES:
    return gst_param_spec_array(name, name, help, cuv_range_spec(option, flags), flags);
  }
  g_return_val_if_reached(NULL);
}

static int doubles_kept(const CuvOption *option, int count) {
  return MIN(count, (int)(option->size / sizeof(double)));
}

static void set_doubles(const CuvOption *option, void *settings, const GValue *array) {
  int count = gst_value_array_get_size(array);
  double *doubles = G_STRUCT_MEMBER_P(settings, option->offset);
  G_STRUCT_MEMBER(int, settings, option->count_offset) = count;
  for (int i = 0; i < doubles_kept(option, count); i++)
    doubles[i] = g_value_get_double(gst_value_array_get_value(array, i));
}

static void get_doubles(const CuvOption *option, const void *settings, GValue *array) {
  int count = G_STRUCT_MEMBER(int, settings, option->count_offset);
  const double *doubles = G_STRUCT_MEMBER_P(settings, option->offset);
  for (int i = 0; i < doubles_kept(option, count); i++) {
    GValue item = G_VALUE_INIT;
    g_value_set_double(g_value_init(&item, G_TYPE_DOUBLE), doubles[i]);
    gst_value_array_append_and_take_value(array, &item);
  }
}

GPtrArray *cuv_options_hold_texts(GObject *element) {
  return g_ptr_array_ref(g_object_get_qdata(element, options_quark()));
}

static void take_texts(GObject *element, GPtrArray *texts) {
  g_object_set_qdata_full(element, options_quark(), texts, (GDestroyNotify)g_ptr_array_unref);
}

/* The array is replaced and never changed, since copies of the settings still rely on it. */
void cuv_options_set_text(GObject *element, char **field, const char *text) {
  g_autoptr(GPtrArray) old = cuv_options_hold_texts(element);
  GPtrArray *texts = g_ptr_array_copy(old, (GCopyFunc)(GCallback)g_ref_string_acquire, NULL);
  g_ptr_array_remove(texts, *field);
  *field = text && *text ? g_ref_string_new(text) : NULL;
  if (*field)
    g_ptr_array_add(texts, *field);
  take_texts(element, texts);
}

static void set_option(GObject *element, const CuvOption *option, void *settings,
                       const GValue *value) {
  void *field = G_STRUCT_MEMBER_P(settings, option->offset);
  switch (option->kind) {
  case CUV_OPTION_BOOLEAN:
    *(gboolean *)field = g_value_get_boolean(value);
    break;
  case CUV_OPTION_INT:
    *(int *)field = g_value_get_int(value);
    break;
  case CUV_OPTION_UINT:
    if (option->size == sizeof(guint64))
      *(guint64 *)field = g_value_get_uint(value);
    else
      *(guint *)field = g_value_get_uint(value);
    break;
  case CUV_OPTION_NANOSECONDS:
    *(guint64 *)field = g_value_get_uint64(value);
    break;
  case CUV_OPTION_DOUBLE:
    *(double *)field = g_value_get_double(value);
    break;
  case CUV_OPTION_ENUM:
    *(int *)field = g_value_get_enum(value);
    break;
  case CUV_OPTION_TEXT:
    cuv_options_set_text(element, field, g_value_get_string(value));
    break;
  case CUV_OPTION_DOUBLES:
    set_doubles(option, settings, value);
    break;
  }
}

static void get_option(const CuvOption *option, const void *settings, GValue *value) {
  const void *field = G_STRUCT_MEMBER_P(settings, option->offset);
  switch (option->kind) {
  case CUV_OPTION_BOOLEAN:
    g_value_set_boolean(value, *(const gboolean *)field);
    break;
  case CUV_OPTION_INT:
    g_value_set_int(value, *(const int *)field);
    break;
  case CUV_OPTION_UINT:
    g_value_set_uint(value, option->size == sizeof(guint64) ? *(const guint64 *)field
                                                            : *(const guint *)field);
    break;
  case CUV_OPTION_NANOSECONDS:
    g_value_set_uint64(value, *(const guint64 *)field);
    break;
  case CUV_OPTION_DOUBLE:
    g_value_set_double(value, *(const double *)field);
    break;
  case CUV_OPTION_ENUM:
    g_value_set_enum(value, *(const int *)field);
    break;
  case CUV_OPTION_TEXT:
    g_value_set_string(value, *(char *const *)field);
    break;
  case CUV_OPTION_DOUBLES:
    get_doubles(option, settings, value);
    break;
  }
}

static void set_property(GObject *element, guint id, const GValue *value, GParamSpec *spec) {
  const Binding *binding = g_param_spec_get_qdata(spec, options_quark());
  if (!cuv_range_admit(GST_ELEMENT(element), spec, value))
    return;
  GST_OBJECT_LOCK(element);
  set_option(element, binding->option, binding->settings_of(element), value);
  GST_OBJECT_UNLOCK(element);
}

static void get_property(GObject *element, guint id, GValue *value, GParamSpec *spec) {
  const Binding *binding = g_param_spec_get_qdata(spec, options_quark());
  GST_OBJECT_LOCK(element);
  get_option(binding->option, binding->settings_of(element), value);
  GST_OBJECT_UNLOCK(element);
}

/* G_PARAM_CONSTRUCT would not do: after refusing a value, GLib leaves such a property at 0. */
static void set_defaults(GObject *element) {
  GObjectClass *ancestor = G_OBJECT_GET_CLASS(element);
  while (ancestor->constructed == set_defaults)
    ancestor = g_type_class_peek_parent(ancestor);
  ancestor->constructed(element);

  take_texts(element, g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release));
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
  for (guint i = 0; i < count; i++) {
    const Binding *binding = g_param_spec_get_qdata(specs[i], options_quark());
    if (binding && binding->option->kind != CUV_OPTION_DOUBLES)
      set_property(element, 0, g_param_spec_get_default_value(specs[i]), specs[i]);
  }
}

void cuv_options_install(GObjectClass *class, const CuvOption *options,
                         void *(*settings_of)(GObject *element)) {
  GST_ELEMENT_CLASS(class)->change_state = cuv_stream_change_state;
  class->constructed = set_defaults;
  class->set_property = set_property;
  class->get_property = get_property;
  for (const CuvOption *option = options; option->name; option++) {
    GParamSpec *spec = make_spec(option);
    Binding binding = {option, settings_of};
    g_param_spec_set_qdata_full(spec, options_quark(), g_memdup2(&binding, sizeof binding), g_free);
    g_object_class_install_property(class, option - options + 1, spec);
  }
}
