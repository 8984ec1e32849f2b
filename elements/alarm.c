/* visionalarm watches one number in the results on each buffer. It never maps the pixels.
 *
 *   gst-launch-1.0 -m visiontestsrc ! cudalabel threshold=9000 ! visionalarm above=10000 ! fakesink
 *
 * docs/elements/alarm.md defines the fields below. */
#include "elements/alarm.h"
#include "elements/alarm-pace.h"
#include "elements/alarm-watch.h"
#include "gst/errors.h"
#include "gst/options.h"
#include "gst/plugin.h"
#include "gst/result-meta.h"
#include "gst/stream.h"

#include <math.h>

typedef struct {
  const char *field, *source;
  CuvAlarmRule rule;
  double heartbeat_seconds;
} Settings;

/* What lasts from one start to the next. Only the streaming thread uses it. */
typedef struct {
  CuvAlarmState state;
  CuvPace pace;
  guint64 frames;      /* Unlike the pace's, these go on through a flush. */
  GstClockTime period; /* Of the caps' frame rate. */
  GstClockTime since_posted;
  gconstpointer watched_origin, watched_field; /* The last frame's, only to compare. */
  gboolean warned_of_pace, warned_of_hysteresis, warned_of_absence, warned_of_blind_spot;
} Run;

typedef struct {
  GstBaseTransform parent;
  Settings settings;
  Run run;
  gboolean raised; /* Atomic. */
} VisionAlarm;
typedef GstBaseTransformClass VisionAlarmClass;

G_DEFINE_TYPE(VisionAlarm, cuv_alarm, GST_TYPE_BASE_TRANSFORM)

#define PLACE(member) CUV_PLACE(Settings, member)

static const CuvOption options[] = {
    {"field", CUV_OPTION_TEXT, PLACE(field), .fallback_text = "max",
     .help = "The number to watch: a result's own field, not a region's"},
    {"source", CUV_OPTION_TEXT, PLACE(source),
     .help = "The measuring element's name. It may be unset if just one result has the field"},
    {"above", CUV_OPTION_DOUBLE, PLACE(rule.above), -G_MAXDOUBLE, G_MAXDOUBLE, CUV_NO_UPPER_LIMIT,
     "A value at or above this exceeds, in the field's unit. The default is unset"},
    {"below", CUV_OPTION_DOUBLE, PLACE(rule.below), -G_MAXDOUBLE, G_MAXDOUBLE, CUV_NO_LOWER_LIMIT,
     "A value at or below this exceeds, in the field's unit. The default is unset"},
    {"dwell-seconds", CUV_OPTION_DOUBLE, PLACE(rule.dwell_seconds), 0, G_MAXDOUBLE, 0,
     "Raise once exceeding frames have outlasted the others by this many seconds"},
    {"hysteresis", CUV_OPTION_DOUBLE, PLACE(rule.hysteresis), 0, G_MAXDOUBLE, 0,
     "To clear, the value must be more than this on the safe side, in the field's unit"},
    {"clear-seconds", CUV_OPTION_DOUBLE, PLACE(rule.clear_seconds), 0, G_MAXDOUBLE, 0,
     "To clear, the value must stay safe for this many seconds without a break"},
    {"heartbeat-seconds", CUV_OPTION_DOUBLE, PLACE(heartbeat_seconds), 0, G_MAXDOUBLE, 10,
     "Post an unchanged state this often, in seconds of running time; 0 posts on every frame"},
    {0},
};

static GParamSpec *raised_spec;
static GObjectGetPropertyFunc get_option;

static void *settings_of(GObject *object) {
  return &((VisionAlarm *)object)->settings;
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  if (spec == raised_spec)
    g_value_set_boolean(value, g_atomic_int_get(&((VisionAlarm *)object)->raised));
  else
    get_option(object, id, value, spec);
}

static void show_state(VisionAlarm *self) {
  gboolean raised = self->run.state.raised;
  if (g_atomic_int_compare_and_exchange(&self->raised, !raised, raised))
    g_object_notify_by_pspec(G_OBJECT(self), raised_spec);
}

static gboolean has_position(const CuvResult *result) {
  return ((const CuvAlarmResult *)result)->has_position;
}

#define AT(member) offsetof(CuvAlarmResult, member)

static const CuvField fields[] = {
    {"state", CUV_FIELD_TEXT, AT(state)},        {"changed", CUV_FIELD_BOOLEAN, AT(changed)},
    {"exceeds", CUV_FIELD_BOOLEAN, AT(exceeds)}, {"watched", CUV_FIELD_TEXT, AT(watched)},
    {"field", CUV_FIELD_TEXT, AT(field)},        {"value", CUV_FIELD_DOUBLE, AT(value)},
    {"limit", CUV_FIELD_DOUBLE, AT(limit)},      {"x", CUV_FIELD_UINT, AT(x), has_position},
    {"y", CUV_FIELD_UINT, AT(y), has_position},  {0},
};

static void clear_result(CuvResult *result) {
  g_free(((CuvAlarmResult *)result)->watched);
}

const CuvResultType cuv_alarm_result_type = {
    {"visionalarm", sizeof(CuvAlarmResult), fields}, clear_result, .is_event = TRUE};

static CuvAlarmResult *describe(const CuvWatch *watch, const CuvAlarmRule *rule) {
  CuvAlarmResult *result = (CuvAlarmResult *)cuv_result_new(&cuv_alarm_result_type);
  result->common.backend = watch->result->backend;
  result->watched = g_strdup(watch->result->source);
  result->field = watch->field->name;
  result->value = watch->value;
  result->exceeds = cuv_alarm_exceeds(rule, watch->value);
  result->limit = cuv_alarm_nearer_limit(rule, watch->value);
  result->has_position = watch->has_position;
  result->x = watch->x;
  result->y = watch->y;
  return result;
}

static gboolean is_first(gboolean *has_happened) {
  gboolean first = !*has_happened;
  *has_happened = TRUE;
  return first;
}

/* These settings work as defined, but leave the alarm weaker than it looks. */
static void warn_once(VisionAlarm *self, const CuvAlarmRule *rule, const CuvWatch *watch,
                      CuvPaceStep step) {
  Run *run = &self->run;
  g_autofree char *blind_spot = cuv_watch_find_blind_spot(watch, rule);
  if (blind_spot && !run->warned_of_blind_spot)
    cuv_post_warning(self, "The alarm can miss what '%s' measures: %s", watch->result->source,
                     blind_spot);
  run->warned_of_blind_spot = blind_spot != NULL;
  if (step.is_sparse && rule->dwell_seconds > 0 && is_first(&run->warned_of_pace))
    cuv_post_warning(
        self, "Frames come every %g s but last %g s, so dwell-seconds passes that much slower",
        (double)step.interval / GST_SECOND, (double)step.duration / GST_SECOND);
  if (rule->above - rule->hysteresis < cuv_watch_floor(watch) &&
      is_first(&run->warned_of_hysteresis))
    cuv_post_warning(self,
                     "hysteresis=%g is cut short: the alarm clears below threshold=%g of '%s'",
                     rule->hysteresis, cuv_watch_floor(watch), watch->result->source);
  if (isnan(watch->value) && cuv_lower_limit_is_set(rule->below) &&
      is_first(&run->warned_of_absence))
    cuv_post_warning(
        self,
        "'%s' has no region, so below=%g has no %s to judge. Watch its count, or a cudahistogram",
        watch->result->source, rule->below, watch->field->name);
}

/* Another number starts its times afresh, but only a safe value ever clears. */
static void follow_subject(Run *run, const CuvWatch *watch) {
  if (run->watched_origin != watch->result->origin || run->watched_field != watch->field)
    run->state = (CuvAlarmState){.raised = run->state.raised};
  run->watched_origin = watch->result->origin;
  run->watched_field = watch->field;
}

static void judge(VisionAlarm *self, const Settings *settings, const CuvWatch *watch,
                  CuvAlarmResult *result) {
  Run *run = &self->run;
  CuvResult *common = &result->common;
  gboolean starts = run->pace.frames == 0;
  CuvFrameTimes times = {.running_time = common->running_time,
                         .duration = common->duration,
                         .period = run->period,
                         .arrival = gst_util_get_timestamp()};
  CuvPaceStep step = cuv_pace_step(&run->pace, times);
  warn_once(self, &settings->rule, watch, step);
  follow_subject(run, watch);
  result->changed = cuv_alarm_step(&run->state, &settings->rule, watch->value,
                                   (double)step.duration / GST_SECOND);
  result->raised = run->state.raised;
  result->state = result->raised ? "raised" : "clear";

  run->since_posted += step.interval;
  common->is_posted = starts || result->changed ||
                      (double)run->since_posted / GST_SECOND >= settings->heartbeat_seconds;
  if (common->is_posted)
    run->since_posted = 0;
}

/* The alarm's position is in the watched result's frame. */
static void attach(GstBuffer *buffer, CuvResult *result, const CuvResult *watched) {
  cuv_buffer_add_result(buffer, result, FALSE);
  gpointer state = NULL;
  const CuvPlacementMeta *placement;
  do
    placement = (const CuvPlacementMeta *)gst_buffer_iterate_meta_filtered(
        buffer, &state, cuv_placement_meta_api_get_type());
  while (placement && placement->result != watched);
  if (placement)
    cuv_buffer_add_moved_placement(
        buffer, &(CuvPlacementMeta){.result = result, .to_present = {.xx = 1, .yy = 1}},
        &placement->to_present);
}

static GstFlowReturn transform_ip(GstBaseTransform *transform, GstBuffer *buffer) {
  VisionAlarm *self = (VisionAlarm *)transform;
  GST_OBJECT_LOCK(self);
  Settings settings = self->settings;
  G_GNUC_UNUSED g_autoptr(GPtrArray) texts = cuv_options_hold_texts(G_OBJECT(self));
  GST_OBJECT_UNLOCK(self);

  g_autoptr(GError) error = NULL;
  CuvWatch watch;
  if (!cuv_alarm_rule_check(&settings.rule, &error) ||
      !cuv_watch_find(&watch, buffer, settings.source, settings.field, &error) ||
      !cuv_watch_check(&watch, &settings.rule, &error)) {
    cuv_post_error(self, error);
    return GST_FLOW_ERROR;
  }
  g_autoptr(CuvResult) result = &describe(&watch, &settings.rule)->common;
  cuv_result_stamp(result, transform, buffer, self->run.frames++, watch.unit);
  judge(self, &settings, &watch, (CuvAlarmResult *)result);
  attach(buffer, result, watch.result);
  show_state(self);
  if (result->is_posted)
    gst_element_post_message(
        GST_ELEMENT(self),
        gst_message_new_element(GST_OBJECT(self), cuv_result_to_structure(result)));
  return GST_FLOW_OK;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in, GstCaps *out) {
  int frames = 0, seconds = 1;
  gst_structure_get_fraction(gst_caps_get_structure(in, 0), "framerate", &frames, &seconds);
  ((VisionAlarm *)transform)->run.period =
      frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : GST_CLOCK_TIME_NONE;
  return TRUE;
}

static gboolean start(GstBaseTransform *transform) {
  VisionAlarm *self = (VisionAlarm *)transform;
  self->run = (Run){.period = GST_CLOCK_TIME_NONE};
  show_state(self);
  return TRUE;
}

/* A flush shows nothing to be safe: it breaks a safe spell, and keeps the state and the dwell. */
static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  Run *run = &((VisionAlarm *)transform)->run;
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    run->pace = (CuvPace){0};
    run->state.safe_seconds = 0;
  }
  return GST_BASE_TRANSFORM_CLASS(cuv_alarm_parent_class)->sink_event(transform, event);
}

static void cuv_alarm_class_init(GstBaseTransformClass *class) {
  GstElementClass *element = GST_ELEMENT_CLASS(class);
  gst_element_class_set_static_metadata(element, "Alarm", "Filter/Analyzer/Video",
                                        "Raises an alarm when a measured number passes a limit",
                                        CUV_AUTHOR);
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_CAPS_ANY));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_CAPS_ANY));

  GObjectClass *object = G_OBJECT_CLASS(class);
  cuv_options_install(object, options, settings_of);
  get_option = object->get_property;
  object->get_property = get_property;
  raised_spec = g_param_spec_boolean("raised", "raised", "Whether the alarm is raised. It notifies",
                                     FALSE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  g_object_class_install_property(object, G_N_ELEMENTS(options), raised_spec);

  class->before_transform = cuv_stream_follow_controls;
  class->transform_ip = transform_ip;
  class->set_caps = set_caps;
  class->start = start;
  class->sink_event = sink_event;
  class->src_event = cuv_stream_absorb_qos;
}

static void cuv_alarm_init(VisionAlarm *self) {
  /* A frame flagged as a gap is still judged, and keeps its flag. */
  gst_base_transform_set_gap_aware(GST_BASE_TRANSFORM(self), TRUE);
}
