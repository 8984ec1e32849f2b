/* gst-inspect-1.0 and docs/ tell of every property and signal. */
#include "tests/limits/limits.h"

static gboolean is_number(const GParamSpec *spec) {
  GType type = spec->value_type;
  gboolean is_integer = type >= G_TYPE_INT && type <= G_TYPE_UINT64;
  return is_integer || type == G_TYPE_DOUBLE || type == GST_TYPE_ARRAY;
}

static void check_help(GParamSpec *spec) {
  const char *help = g_param_spec_get_blurb(spec);
  const char *units = "counts|pixels|seconds|units?\\b|bits|percent|fraction|how many|number|"
                      "multiple|power|digits|the most";
  const char *three_words = "^\\S+( \\S+){2}";
  if (!help || !g_regex_match_simple(three_words, help, 0, 0))
    g_test_fail_printf("%s %s has no help", subject(), spec->name);
  else if (is_number(spec) && !g_regex_match_simple(units, help, G_REGEX_CASELESS, 0))
    g_test_fail_printf("The help of %s %s gives no unit", subject(), spec->name);
}

static GPtrArray *own_signals(const GstElement *element) {
  guint count;
  g_autofree guint *ids = g_signal_list_ids(G_OBJECT_TYPE(element), &count);
  GPtrArray *names = g_ptr_array_new();
  for (guint i = 0; i < count; i++)
    g_ptr_array_add(names, (gpointer)g_signal_name(ids[i]));
  return names;
}

/* A signal has no help of its own, so the element's description must explain it. */
static void test_help(void) {
  g_autoptr(GPtrArray) specs = own_properties(subject());
  for (guint i = 0; i < specs->len; i++)
    check_help(specs->pdata[i]);
  g_autoptr(GstElement) element = pipeline_new("%s", subject());
  g_autoptr(GPtrArray) signals = own_signals(element);
  const char *description = gst_element_get_metadata(element, GST_ELEMENT_METADATA_DESCRIPTION);
  for (guint i = 0; i < signals->len; i++)
    if (!strstr(description, signals->pdata[i]))
      g_test_fail_printf("The description of %s leaves out %s", subject(),
                         (char *)signals->pdata[i]);
}

static char *read_page(const char *name) {
  g_autofree char *path = g_strconcat(CUV_DOCS, "/", name, ".md", NULL);
  char *text = NULL;
  g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
  return text;
}

static void check_named(const char *page, const char *name) {
  g_autofree char *quoted = g_strconcat("`", name, "`", NULL);
  if (!strstr(page, quoted))
    g_test_fail_printf("The manual of %s leaves out %s", subject(), quoted);
}

/* What several elements inherit is in docs/elements.md. */
static void test_page(void) {
  if (!g_file_test(CUV_DOCS, G_FILE_TEST_IS_DIR)) {
    g_test_skip("The source tree is not here");
    return;
  }
  const char *stem = subject() + strlen(g_str_has_prefix(subject(), "cuda") ? "cuda" : "vision");
  g_autofree char *name =
      g_strconcat("elements/", g_str_equal(stem, "testsrc") ? "test-source" : stem, NULL);
  g_autofree char *page = read_page(name), *common = read_page("elements");
  g_autoptr(GstElement) element = pipeline_new("%s", subject());
  g_autoptr(GPtrArray) specs = own_properties(subject());
  g_autoptr(GPtrArray) signals = own_signals(element);
  for (guint i = 0; i < specs->len; i++) {
    const GParamSpec *spec = specs->pdata[i];
    check_named(spec->owner_type == G_OBJECT_TYPE(element) ? page : common, spec->name);
  }
  for (guint i = 0; i < signals->len; i++)
    check_named(page, signals->pdata[i]);
}

void add_manual_tests(void) {
  for (const char *const *name = element_names; *name; name++) {
    g_autofree char *help = g_strconcat("/limits/help/", *name, NULL);
    g_autofree char *page = g_strconcat("/limits/page/", *name, NULL);
    g_test_add_func(help, test_help);
    g_test_add_func(page, test_page);
  }
}
