/* Every property at its ends and past them. The values come from the property specs. */
#include "tests/limits/limits.h"

#include <json-glib/json-glib.h>
#include <math.h>

#define SCENE "visiontestsrc num-buffers=2 ! video/x-raw,width=67,height=45"

/* In each of its element's lines, some other properties matter. */
static const struct {
  const char *element, *line;
} lines[] = {
    {"cudabilateral", SCENE " ! cudabilateral name=it"},
    {"cudacorrect", SCENE " ! cudacorrect name=it pedestal=5"},
    {"cudahistogram", SCENE " ! cudahistogram name=it post-counts=true"},
    {"cudahistogram", SCENE " ! cudahistogram name=it output=plot bit-depth=14"},
    {"cudalabel", SCENE " ! cudalabel name=it threshold=9000 shape=true contours=true"},
    {"cudalabel", SCENE " ! cudalabel name=it mode=robust polarity=both output=labels"},
    {"cudalabel", SCENE " ! cudalabel name=it mode=sigma output=contours"},
    {"cudalevels", SCENE " ! cudalevels name=it"},
    {"cudalevels", SCENE " ! cudalevels name=it mapping=plateau palette=iron"},
    {"cudatranspose", SCENE " ! cudatranspose name=it"},
    {"visionalarm", SCENE " ! cudahistogram name=zone ! visionalarm name=it above=9000 below=10"},
    {"visionoverlay",
     SCENE " ! cudahistogram name=zone roi-x=3 ! visionalarm name=hot above=9000 ! cudalabel "
           "threshold=9000 contours=true ! cudalevels ! visionoverlay name=it"},
    {"visionreport", SCENE " ! cudahistogram ! visionreport name=it"},
    {"visiontestsrc", "visiontestsrc name=it num-buffers=2 ! video/x-raw,width=67,height=45"},
};

typedef struct {
  char *error; /* NULL if the stream ended. */
  GString *results;
  GByteArray *pixels;
  int frames;
} Outcome;

static void outcome_clear(Outcome *outcome) {
  g_free(outcome->error);
  if (outcome->results) {
    g_string_free(outcome->results, TRUE);
    g_byte_array_unref(outcome->pixels);
  }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

static void take_frame(GstElement *sink, GstBuffer *buffer, GstPad *pad, Outcome *outcome) {
  outcome->frames++;
  append_results(outcome->results, buffer);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_READ));
  if (!g_str_equal(subject(), "visionreport"))
    g_byte_array_append(outcome->pixels, map.data, map.size);
  gst_buffer_unmap(buffer, &map);
}

/* `settings` has a name and a value in turn, as gst-launch-1.0 would be given them. */
static Outcome run(const char *line, const char *const *settings) {
  Outcome outcome = {NULL, g_string_new(NULL), g_byte_array_new()};
  g_autoptr(GstElement) pipeline = pipeline_new("%s ! fakesink name=end signal-handoffs=1", line);
  g_autoptr(GstElement) it = gst_bin_get_by_name(GST_BIN(pipeline), "it");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "end");
  g_signal_connect(sink, "handoff", G_CALLBACK(take_frame), &outcome);
  for (; *settings; settings += 2)
    gst_util_set_object_arg(G_OBJECT(it), settings[0], settings[1]);
  outcome.error = pipeline_try(pipeline);
  return outcome;
}

static Outcome run_on_cpu(const char *line, const char *const *settings) {
  const char *backend = test_backend();
  use_test_backend("cpu");
  Outcome outcome = run(line, settings);
  use_test_backend(backend);
  return outcome;
}

static void assert_same(const Outcome *a, const Outcome *b) {
  g_assert_cmpstr(a->error, ==, b->error);
  g_assert_cmpstr(a->results->str, ==, b->results->str);
  g_assert_cmpuint(a->pixels->len, ==, b->pixels->len);
  if (!g_str_equal(subject(), "cudabilateral")) {
    g_assert_cmpmem(a->pixels->data, a->pixels->len, b->pixels->data, b->pixels->len);
    return;
  }
  /* Each of up to 16 iterations is within 1 of the formula. */
  for (guint i = 0; i < a->pixels->len; i += 2)
    g_assert_cmpint(
        ABS(GST_READ_UINT16_LE(a->pixels->data + i) - GST_READ_UINT16_LE(b->pixels->data + i)), <=,
        32);
}

static void assert_is_json(const char *text) {
  g_auto(GStrv) results = g_strsplit(text, "\n", -1);
  for (char **line = results; *line && **line; line++) {
    g_autoptr(GError) error = NULL;
    g_autoptr(JsonNode) node = json_from_string(*line, &error);
    g_assert_no_error(error);
    g_assert_true(JSON_NODE_HOLDS_OBJECT(node));
    g_assert_null(strstr(*line, "null"));
  }
}

/* A refusal must have one of the names or one of the values. */
static gboolean names_a_setting(const char *error, const char *const *settings) {
  for (; *settings; settings += 2) {
    gboolean is_telling = strlen(settings[1]) > 3;
    g_autofree char *start = g_strndup(settings[1], 40);
    if (strstr(error, settings[0]) || (is_telling && strstr(error, start)))
      return TRUE;
  }
  return FALSE;
}

static void check_settings(const char *line, const char *const *settings) {
  g_autofree char *shown = g_strjoinv(" ", (char **)settings);
  g_test_message("%s: %.200s", strstr(line, subject()), shown);
  g_auto(Outcome) outcome = run(line, settings);
  if (outcome.error && !names_a_setting(outcome.error, settings))
    g_test_fail_printf("With %.200s, \"%s\" names no setting", shown, outcome.error);
  g_assert_true(outcome.error || outcome.frames == 2 || g_str_equal(subject(), "visionreport"));
  assert_is_json(outcome.results->str);
  if (g_str_equal(test_backend(), "cuda") && !strstr(shown, "cuda-device-id")) {
    g_auto(Outcome) expected = run_on_cpu(line, settings);
    assert_same(&outcome, &expected);
  }
}

static void add_double(GPtrArray *values, gboolean as_list, double value) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_dtostr(digits, sizeof digits, value);
  g_ptr_array_add(values, as_list ? g_strconcat("<(double)", digits, ">", NULL) : g_strdup(digits));
}

static void add_doubles(GPtrArray *values, gboolean as_list, const GParamSpecDouble *spec,
                        gboolean inside) {
  double within[] = {spec->minimum, spec->maximum, G_MINDOUBLE, 1e-40, 1e40, -1e40};
  double beyond[] = {NAN, INFINITY, -INFINITY, spec->minimum - 1, spec->maximum + 1};
  for (gsize i = 0; i < (inside ? G_N_ELEMENTS(within) : G_N_ELEMENTS(beyond)); i++) {
    double value = inside ? within[i] : beyond[i];
    if (inside == (value >= spec->minimum && value <= spec->maximum))
      add_double(values, as_list, value);
  }
}

static void add_integers(GPtrArray *values, gint64 least, gint64 most, gint64 type_least,
                         gint64 type_most, gboolean inside) {
  int beyond = inside ? 0 : 1;
  gint64 ends[] = {least - beyond, most + beyond};
  for (gsize i = 0; i < G_N_ELEMENTS(ends); i++)
    if (ends[i] >= type_least && ends[i] <= type_most)
      g_ptr_array_add(values, g_strdup_printf("%" G_GINT64_FORMAT, ends[i]));
}

static void add_other_extremes(GPtrArray *values, GParamSpec *spec) {
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    for (const GEnumValue *row = G_PARAM_SPEC_ENUM(spec)->enum_class->values; row->value_nick;
         row++)
      g_ptr_array_add(values, g_strdup(row->value_nick));
  } else if (G_IS_PARAM_SPEC_STRING(spec)) {
    g_ptr_array_add(values, g_strdup(""));
    g_ptr_array_add(values, g_strnfill(70000, 'W'));
    g_ptr_array_add(values, g_strdup("/dev/zero"));
  } else {
    g_assert_true(G_IS_PARAM_SPEC_BOOLEAN(spec) || G_IS_PARAM_SPEC_UINT64(spec));
    g_ptr_array_add(values, g_strdup("0"));
    g_ptr_array_add(values, g_strdup(G_IS_PARAM_SPEC_BOOLEAN(spec) ? "1" : "18446744073709551615"));
  }
}

/* As text: the values at the ends of the property's range, or those outside it. */
static GPtrArray *extremes_of(GParamSpec *spec, gboolean inside) {
  GPtrArray *values = g_ptr_array_new_with_free_func(g_free);
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) {
    add_doubles(values, FALSE, G_PARAM_SPEC_DOUBLE(spec), inside);
  } else if (spec->value_type == GST_TYPE_ARRAY) {
    add_doubles(values, TRUE, G_PARAM_SPEC_DOUBLE(((GstParamSpecArray *)spec)->element_spec),
                inside);
  } else if (G_IS_PARAM_SPEC_INT(spec)) {
    add_integers(values, G_PARAM_SPEC_INT(spec)->minimum, G_PARAM_SPEC_INT(spec)->maximum, G_MININT,
                 G_MAXINT, inside);
  } else if (G_IS_PARAM_SPEC_UINT(spec)) {
    add_integers(values, G_PARAM_SPEC_UINT(spec)->minimum, G_PARAM_SPEC_UINT(spec)->maximum, 0,
                 G_MAXUINT, inside);
  } else if (inside) {
    add_other_extremes(values, spec);
  }
  return values;
}

/* The back end is the test's own choice. */
static GPtrArray *settable_properties(void) {
  GPtrArray *specs = own_properties(subject());
  for (guint i = specs->len; i-- > 0;) {
    GParamSpec *spec = specs->pdata[i];
    if (!(spec->flags & G_PARAM_WRITABLE) || g_str_equal(spec->name, "backend"))
      g_ptr_array_remove_index(specs, i);
  }
  return specs;
}

static GPtrArray *subject_lines(void) {
  GPtrArray *found = g_ptr_array_new();
  for (gsize i = 0; i < G_N_ELEMENTS(lines); i++)
    if (g_str_equal(lines[i].element, subject()))
      g_ptr_array_add(found, (gpointer)lines[i].line);
  g_assert_cmpuint(found->len, >, 0);
  return found;
}

static void check_extremes(const char *line, GParamSpec *spec) {
  g_autoptr(GPtrArray) values = extremes_of(spec, TRUE);
  for (guint i = 0; i < values->len; i++)
    check_settings(line, (const char *[]){spec->name, values->pdata[i], NULL});
}

static void test_each_extreme(void) {
  if (skip_if_brief())
    return;
  g_autoptr(GPtrArray) own_lines = subject_lines();
  g_autoptr(GPtrArray) specs = settable_properties();
  for (guint line = 0; line < own_lines->len; line++)
    for (guint i = 0; i < specs->len; i++)
      check_extremes(own_lines->pdata[line], specs->pdata[i]);
}

static gpointer any_of(const GPtrArray *array) {
  return array->pdata[random_between(0, (int)array->len - 1)];
}

static void test_extremes_together(void) {
  g_autoptr(GPtrArray) own_lines = subject_lines();
  g_autoptr(GPtrArray) specs = settable_properties();
  for (int round = rounds(2 * (int)specs->len); round > 0; round--) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (int i = 0; i < 3; i++) {
      GParamSpec *spec = any_of(specs);
      g_autoptr(GPtrArray) values = extremes_of(spec, TRUE);
      g_strv_builder_add_many(builder, spec->name, any_of(values), NULL);
    }
    g_auto(GStrv) settings = g_strv_builder_end(builder);
    check_settings(any_of(own_lines), (const char *const *)settings);
  }
}

/* GObject would only print a warning, and the pipeline would run with another value. */
static void test_values_out_of_range_stop_the_start(void) {
  g_autoptr(GPtrArray) own_lines = subject_lines();
  g_autoptr(GPtrArray) specs = settable_properties();
  for (guint i = 0; i < specs->len; i++) {
    GParamSpec *spec = specs->pdata[i];
    g_autoptr(GPtrArray) values = extremes_of(spec, FALSE);
    for (guint j = 0; j < values->len; j++) {
      g_auto(Outcome) outcome =
          run(own_lines->pdata[0], (const char *[]){spec->name, values->pdata[j], NULL});
      g_autofree char *expected = g_strconcat(spec->name, "=* is outside its range, * to *", NULL);
      assert_matches(outcome.error, expected);
      g_assert_cmpint(outcome.frames, ==, 0);
    }
  }
}

static void test_a_good_value_mends_a_bad_one(void) {
  g_auto(Outcome) mended = run(SCENE " ! cudalabel name=it threshold=nan min-area=-1",
                               (const char *[]){"threshold", "9000", "min-area", "2", NULL});
  assert_matches(mended.results->str, "*\"count\":4,*");
  g_auto(Outcome) half = run(SCENE " ! cudalabel name=it threshold=nan min-area=-1",
                             (const char *[]){"threshold", "9000", NULL});
  assert_matches(half.error, "min-area=4294967295 is outside its range, 0 to 2147483648");
}

static void test_a_bad_value_does_not_stop_a_stream(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel name=it threshold=100");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 4, 4);
  rig_set(rig, "it", "threshold", "nan");
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "threshold=nan is outside its range*ignored");
  g_autofree char *outcome = outcome_of_buffer(rig, in, buffer_of_picture(in));
  assert_matches(outcome, "*\"threshold\":100.0,*");
}

static void test_a_bad_level_leaves_auto_on(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=it");
  g_autoptr(GstElement) it = gst_bin_get_by_name(GST_BIN(rig->harness->element), "it");
  int before, after;
  g_object_get(it, "auto", &before, NULL);
  g_object_set(it, "upper-input-level", 65536, NULL);
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "upper-input-level=65536 is outside*");
  g_object_get(it, "auto", &after, NULL);
  g_assert_cmpint(after, ==, before);
}

#define MOST "1.7976931348623157e308"
#define TINY "2.2250738585072014e-308"

/* An extreme, and ordinary settings that must give the same on this scene. */
static const struct {
  const char *element, *extreme, *ordinary;
} equals[] = {
    {"cudabilateral", "sigma-color=" TINY, "radius=0"},
    {"cudabilateral", "sigma-space=" TINY, "radius=0"},
    {"cudabilateral", "sigma-color=" MOST " sigma-space=" MOST, "sigma-color=1e7 sigma-space=1e4"},
    {"cudahistogram", "roi-x=5 roi-y=5 roi-width=2147483647 roi-height=2147483647",
     "roi-x=5 roi-y=5"},
    {"cudalabel", "threshold=9000 threshold-max=1e40 max-area=4294967295 max-regions=4294967295",
     "threshold=9000"},
    {"cudalabel", "threshold=9000 min-area=2147483648", "threshold=9000 min-area=4000"},
    {"cudalabel", "threshold=9000 open-radius=255", "threshold=9000 min-area=4000"},
    {"cudalabel", "threshold=9000 close-radius=255", "threshold=9000 close-radius=70"},
    {"cudalabel", "mode=sigma sigma-factor=" TINY, "mode=sigma sigma-factor=0"},
    {"cudalevels", "damping-seconds=" TINY, "damping-seconds=0"},
    {"cudalevels", "lower-saturation=" TINY " upper-saturation=" TINY,
     "lower-saturation=0 upper-saturation=0"},
    {"visionalarm", "dwell-seconds=" MOST, "dwell-seconds=1"},
    {"visionalarm", "heartbeat-seconds=" MOST " clear-seconds=" MOST " hysteresis=" MOST, ""},
    {"visionreport", "interval=18446744073709551615", "interval=1000000000"},
};

static Outcome run_subject(const char *settings) {
  g_autofree char *part = subject_line(settings);
  g_autofree char *line = g_strconcat(SCENE " ! ", part, NULL);
  Outcome outcome = run(line, (const char *[]){NULL});
  g_assert_cmpstr(outcome.error, ==, NULL);
  return outcome;
}

static void test_extremes_give_the_right_answer(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(equals); i++) {
    if (!g_str_equal(equals[i].element, subject()))
      continue;
    g_test_message("%s", equals[i].extreme);
    g_auto(Outcome) extreme = run_subject(equals[i].extreme);
    g_auto(Outcome) ordinary = run_subject(equals[i].ordinary);
    assert_same(&extreme, &ordinary);
  }
}

static void test_cuts_past_every_sample(void) {
  static const struct {
    const char *settings, *foreground;
  } cases[] = {
      {"threshold=" MOST, "0"},
      {"threshold=1e40 scale=1e-40", "0"},
      {"threshold=-1e308", "3015"},
      {"threshold=-1e308 scale=" TINY, "3015"},
      {"threshold=0 offset=-1e308", "0"},
      {"threshold=0 offset=1e308", "3015"},
      {"mode=sigma polarity=both sigma-factor=" MOST, "0"},
      {"mode=robust polarity=both sigma-factor=" MOST, "0"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_auto(Outcome) outcome = run_subject(cases[i].settings);
    g_autofree char *expected = g_strconcat("*\"foreground\":", cases[i].foreground, ",*", NULL);
    assert_matches(outcome.results->str, expected);
  }
}

void add_property_tests(void) {
  add_test_of_each_element("each-extreme", test_each_extreme);
  add_test_of_each_element("extremes-together", test_extremes_together);
  add_test_of_each_element("out-of-range", test_values_out_of_range_stop_the_start);
  for (gsize i = 0; i < G_N_ELEMENTS(equals); i++) {
    g_autofree char *path = g_strconcat("limits/right-answer/", equals[i].element, NULL);
    if (i == 0 || !g_str_equal(equals[i].element, equals[i - 1].element))
      add_element_test(path, test_extremes_give_the_right_answer);
  }
  add_element_test("limits/cuts-past-every-sample/cudalabel", test_cuts_past_every_sample);
  add_element_test("limits/good-value-mends-a-bad-one", test_a_good_value_mends_a_bad_one);
  g_test_add_func("/limits/bad-level-leaves-auto-on", test_a_bad_level_leaves_auto_on);
  add_element_test("limits/bad-value-while-playing", test_a_bad_value_does_not_stop_a_stream);
}
