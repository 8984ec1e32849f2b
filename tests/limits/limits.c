/* Takes every element to the ends of what it accepts, and past them. */
#include "tests/limits/limits.h"

#include "gst/plugin.h"
#include "gst/result-meta.h"

#define NAME(name, prefix) #name,
const char *const element_names[] = {CUV_ELEMENTS(NAME) NULL};

void add_test_of_each_element(const char *group, void (*test)(void)) {
  for (const char *const *name = element_names; *name; name++) {
    g_autofree char *path = g_strjoin("/", "limits", group, *name, NULL);
    add_element_test(path, test);
  }
}

const char *subject(void) {
  return strrchr(g_test_get_path(), '/') + 1;
}

GPtrArray *own_properties(const char *element) {
  g_autoptr(GstElement) instance = pipeline_new("%s", element);
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties(G_OBJECT_GET_CLASS(instance), &count);
  GPtrArray *own = g_ptr_array_new();
  for (guint i = 0; i < count; i++)
    if (!g_str_has_prefix(g_type_name(specs[i]->owner_type), "Gst"))
      g_ptr_array_add(own, specs[i]);
  g_assert_cmpuint(own->len, >, 0);
  return own;
}

char *subject_line(const char *settings) {
  static const struct {
    const char *element, *before, *settings;
  } needs[] = {
      {"cudacorrect", "", "pedestal=5"},
      {"visionalarm", "cudahistogram ! ", "above=100"},
      {"visionoverlay", "cudahistogram ! cudalabel threshold=100 contours=true ! ", ""},
      {"visionreport", "cudahistogram ! ", ""},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(needs); i++)
    if (g_str_equal(subject(), needs[i].element))
      return g_strdup_printf("%s%s name=it %s %s", needs[i].before, subject(), needs[i].settings,
                             settings);
  return g_strdup_printf("%s name=it %s", subject(), settings);
}

const CuvFormat *formats_of(const char *element) {
  static const CuvFormat grey[] = {CUV_FORMAT_GRAY16_LE, CUV_FORMAT_GRAY16_BE, CUV_FORMAT_GRAY8,
                                   CUV_FORMAT_COUNT};
  static const CuvFormat drawable[] = {CUV_FORMAT_RGBA, CUV_FORMAT_COUNT};
  static const CuvFormat any[] = {CUV_FORMAT_GRAY16_LE, CUV_FORMAT_GRAY16_BE, CUV_FORMAT_GRAY8,
                                  CUV_FORMAT_RGB,       CUV_FORMAT_RGBA,      CUV_FORMAT_NV12,
                                  CUV_FORMAT_I420,      CUV_FORMAT_COUNT};
  static const char *const grey_only[] = {"cudacorrect", "cudalevels", "visiontestsrc", NULL};
  if (g_str_equal(element, "visionoverlay"))
    return drawable;
  return g_strv_contains(grey_only, element) ? grey : any;
}

static void append_steady_fields(GString *text, const char *json, gsize length) {
  static GRegex *unsteady;
  if (!unsteady)
    unsteady = g_regex_new(
        "\"(time|backend)\":\"[^\"]*\",|\"(source|watched)\":\"cuda[a-z]+\\d+\",", 0, 0, NULL);
  g_autofree char *steady = g_regex_replace_literal(unsteady, json, length, 0, "", 0, NULL);
  g_assert_nonnull(steady);
  g_string_append(text, steady);
}

void append_results(GString *text, GstBuffer *buffer) {
  g_autoptr(GString) json = g_string_new(NULL);
  gpointer state = NULL;
  for (const CuvResult *result; (result = cuv_buffer_next_result(buffer, &state));)
    cuv_result_append_json(result, json);
  if (g_str_equal(subject(), "visionreport")) {
    g_string_set_size(json, gst_buffer_get_size(buffer));
    gst_buffer_extract(buffer, 0, json->str, json->len);
  }
  append_steady_fields(text, json->str, json->len);
}

GstBuffer *buffer_over_picture(const Picture *picture) {
  GstBuffer *buffer = buffer_of_picture(picture);
  gst_buffer_replace_all_memory(buffer,
                                gst_memory_new_wrapped(0, picture->block, picture->block_size, 0,
                                                       picture->block_size, NULL, NULL));
  return buffer;
}

static void append_checksum(GString *text, Rig *rig, GstBuffer *buffer) {
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  g_autoptr(Picture) out = picture_of_buffer(buffer, caps);
  g_autofree char *sum = g_compute_checksum_for_data(G_CHECKSUM_MD5, out->block, out->block_size);
  g_string_append(text, sum);
}

char *outcome_of_buffer(Rig *rig, const Picture *picture, GstBuffer *buffer) {
  rig_set_caps_of(rig, picture);
  rig->frames_pushed = 0;
  if (rig_push_buffer(rig, buffer) != GST_FLOW_OK) {
    g_autoptr(GstMessage) error = rig_take_message(rig, GST_MESSAGE_ERROR, NULL);
    g_assert_nonnull(error);
    g_assert_cmpuint(gst_harness_buffers_in_queue(rig->harness), ==, 0);
    g_autofree char *cause = message_text(error);
    return g_strconcat("Error: ", cause, NULL);
  }
  g_autoptr(GstBuffer) out = gst_harness_pull(rig->harness);
  GString *text = g_string_new(NULL);
  append_results(text, out);
  if (!g_str_equal(subject(), "visionreport"))
    append_checksum(text, rig, out);
  return g_string_free(text, FALSE);
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_property_tests();
  add_size_tests();
  add_layout_tests();
  add_guard_tests();
  add_memory_tests();
  add_text_tests();
  add_manual_tests();
  return g_test_run();
}
