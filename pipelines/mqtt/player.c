#include "pipelines/mqtt/player.h"

#include "config.h"
#include "elements/alarm.h"
#include "gst/result-meta.h"

#include <glib-unix.h>

#define DRAINING_SECONDS 10
#define STOPPING_TIME (2 * G_TIME_SPAN_SECOND)
#define TENDING_SECONDS 60
#define ALARM_MESSAGE "cudavision-mqtt-alarm"

struct Player {
  GstElement *pipeline;
  GPtrArray *alarms, *reports; /* Its elements of those kinds. */
  Outbox *outbox;
  GMainLoop *loop;
  gboolean was_signalled, has_failed;
  char *reason; /* The first that was given for ending. */
};

/* Watches that frames keep reaching one element. */
typedef struct {
  Player *player;
  GstElement *element;
  guint limit_seconds;
  int silent_seconds; /* Atomic. */
} Guard;

/* The pipeline keeps them alive. */
static GPtrArray *elements_of_type(GstElement *pipeline, const char *factory) {
  GPtrArray *elements = g_ptr_array_new();
  GstIterator *found = gst_bin_iterate_all_by_element_factory_name(GST_BIN(pipeline), factory);
  for (GValue item = G_VALUE_INIT; gst_iterator_next(found, &item) == GST_ITERATOR_OK;
       g_value_unset(&item))
    g_ptr_array_add(elements, g_value_get_object(&item));
  gst_iterator_free(found);
  return elements;
}

static gboolean check_alarm_names(const GPtrArray *alarms, GError **error) {
  g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < alarms->len; i++) {
    char *name = GST_OBJECT_NAME(alarms->pdata[i]);
    if (!check_topic_level("alarm's name", name, error))
      return FALSE;
    if (!g_hash_table_add(names, name))
      return cuv_fail(error, CUV_ERROR_SETTINGS,
                      "Two alarms are named '%s', and would share a topic", name);
  }
  return TRUE;
}

/* This program reads the plugin's result structs, whose layout may differ between versions. */
static gboolean check_plugin_version(GError **error) {
  g_autoptr(GstPlugin) plugin = gst_registry_find_plugin(gst_registry_get(), "cudavision");
  const char *version = plugin ? gst_plugin_get_version(plugin) : "unknown";
  return g_str_equal(version, PACKAGE_VERSION) ||
         cuv_fail(error, CUV_ERROR_SETTINGS,
                  "The plugin's version is %s, and this program's is " PACKAGE_VERSION, version);
}

static GstElement *parse_pipeline(char **words, GError **error) {
  g_autoptr(GstElement) pipeline =
      gst_parse_launchv_full((const char **)words, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline) {
    g_prefix_error(error, "The pipeline: ");
    return NULL;
  }
  if (!GST_IS_PIPELINE(pipeline)) {
    cuv_fail(error, CUV_ERROR_SETTINGS, "That is one element, and not a pipeline");
    return NULL;
  }
  return g_steal_pointer(&pipeline);
}

static gboolean check_publishers(const GPtrArray *alarms, const GPtrArray *reports,
                                 GError **error) {
  if (alarms->len + reports->len == 0)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "The pipeline has no visionreport or visionalarm, so nothing to publish");
  return check_plugin_version(error) && check_alarm_names(alarms, error);
}

Player *player_new(char **words, GError **error) {
  g_autoptr(GstElement) pipeline = parse_pipeline(words, error);
  if (!pipeline)
    return NULL;
  g_autoptr(GPtrArray) alarms = elements_of_type(pipeline, "visionalarm");
  g_autoptr(GPtrArray) reports = elements_of_type(pipeline, "visionreport");
  if (!check_publishers(alarms, reports, error))
    return NULL;
  Player *player = g_new0(Player, 1);
  player->pipeline = g_steal_pointer(&pipeline);
  player->alarms = g_steal_pointer(&alarms);
  player->reports = g_steal_pointer(&reports);
  return player;
}

guint player_count_alarms(const Player *player) {
  return player->alarms->len;
}

/* Alarms are taken as they leave their elements instead, where no leaky queue can lose one. */
static gboolean is_alarm_line(const char *line, gsize length) {
  static const char start[] = "{\"type\":\"visionalarm\"";
  return length >= strlen(start) && memcmp(line, start, strlen(start)) == 0;
}

static GstPadProbeReturn on_report(GstPad *pad, GstPadProbeInfo *probe, gpointer outbox) {
  GstMapInfo map;
  if (!gst_buffer_map(probe->data, &map, GST_MAP_READ))
    return GST_PAD_PROBE_OK;
  const char *line = (const char *)map.data, *end = line + map.size;
  for (const char *next; line < end && (next = memchr(line, '\n', end - line)); line = next + 1)
    if (!is_alarm_line(line, next - line))
      outbox_add_measurement(outbox, line, next - line);
  gst_buffer_unmap(probe->data, &map);
  return GST_PAD_PROBE_OK;
}

/* The meta's type is the loaded plugin's, and must not be registered again here. */
static const CuvAlarmResult *find_result(GstBuffer *buffer, GstElement *alarm) {
  GType api = g_type_from_name("CuvResultMetaAPI");
  const CuvResult *latest = NULL;
  gpointer state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(buffer, &state, api));)
    if (((CuvResultMeta *)meta)->result->origin == alarm)
      latest = ((CuvResultMeta *)meta)->result;
  return (const CuvAlarmResult *)latest;
}

static char *write_line(const CuvAlarmResult *result) {
  GString *line = g_string_new(NULL);
  cuv_result_append_json(&result->common, line);
  return g_strchomp(g_string_free(line, FALSE));
}

/* The lines go by the bus, so that no frame waits for the spool's disk. */
static GstPadProbeReturn on_alarm(GstPad *pad, GstPadProbeInfo *probe, gpointer unused) {
  GstElement *alarm = GST_PAD_PARENT(pad);
  const CuvAlarmResult *result = find_result(probe->data, alarm);
  if (!result || !result->common.is_posted)
    return GST_PAD_PROBE_OK;
  /* Sent again, it is no second change. */
  CuvAlarmResult repeat = *result;
  repeat.changed = FALSE;
  g_autofree char *change = result->changed ? write_line(result) : NULL;
  g_autofree char *present = write_line(&repeat);
  GstStructure *lines = gst_structure_new(ALARM_MESSAGE, "change", G_TYPE_STRING, change, "present",
                                          G_TYPE_STRING, present, NULL);
  gst_element_post_message(alarm, gst_message_new_application(GST_OBJECT(alarm), lines));
  return GST_PAD_PROBE_OK;
}

static void tap_outputs(const GPtrArray *elements, GstPadProbeCallback on_buffer, gpointer data) {
  for (guint i = 0; i < elements->len; i++) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(elements->pdata[i], "src");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, data, NULL);
  }
}

static gboolean is_alarm(GstMessage *message) {
  return GST_MESSAGE_TYPE(message) == GST_MESSAGE_APPLICATION &&
         gst_message_has_name(message, ALARM_MESSAGE);
}

static void add_alarm(Player *player, GstMessage *message) {
  const GstStructure *lines = gst_message_get_structure(message);
  outbox_add_alarm(player->outbox, GST_MESSAGE_SRC_NAME(message),
                   gst_structure_get_string(lines, "change"),
                   gst_structure_get_string(lines, "present"));
}

/* Nothing that comes with every frame may pile up on the bus. */
static GstBusSyncReply filter_message(GstBus *bus, GstMessage *message, gpointer unused) {
  GstMessageType wanted = GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING |
                          GST_MESSAGE_INFO | GST_MESSAGE_LATENCY;
  if (is_alarm(message) || (!GST_MESSAGE_TYPE_IS_EXTENDED(message) && message->type & wanted))
    return GST_BUS_PASS;
  gst_message_unref(message);
  return GST_BUS_DROP;
}

static void end(Player *player, gboolean has_failed, const char *reason) {
  if (!player->reason) {
    player->reason = g_strdup(reason);
    player->has_failed = has_failed;
  }
  say("%s", reason);
  g_main_loop_quit(player->loop);
}

static char *describe_problem(GstMessage *message) {
  const GstStructure *fields = gst_message_get_structure(message);
  const GError *error = g_value_get_boxed(gst_structure_get_value(fields, "gerror"));
  const char *debug = gst_structure_get_string(fields, "debug");
  /* After the line that gives the place in the code, there is often the real cause. */
  const char *line_end = debug ? strchr(debug, '\n') : NULL;
  const char *cause = line_end && !g_str_equal(line_end + 1, error->message) ? line_end + 1 : "";
  return g_strdup_printf("%s from %s: %s%s%s", GST_MESSAGE_TYPE_NAME(message),
                         GST_MESSAGE_SRC_NAME(message), error->message, *cause ? " " : "", cause);
}

static void fix_latency(GstElement *pipeline, gpointer unused) {
  gst_bin_recalculate_latency(GST_BIN(pipeline));
}

static gboolean on_message(GstBus *bus, GstMessage *message, gpointer data) {
  Player *player = data;
  if (is_alarm(message)) {
    add_alarm(player, message);
  } else if (message->type == GST_MESSAGE_LATENCY) {
    gst_element_call_async(player->pipeline, fix_latency, NULL, NULL);
  } else if (message->type == GST_MESSAGE_EOS) {
    end(player, FALSE, player->was_signalled ? "stopped" : "end of stream");
  } else {
    g_autofree char *problem = describe_problem(message);
    if (message->type == GST_MESSAGE_ERROR)
      end(player, TRUE, problem);
    else
      say("%s", problem);
  }
  return G_SOURCE_CONTINUE;
}

static void send_eos(GstElement *pipeline, gpointer unused) {
  gst_element_send_event(pipeline, gst_event_new_eos());
}

static gboolean on_drain_overdue(gpointer player) {
  end(player, TRUE, "stopped before the stream could end");
  return G_SOURCE_REMOVE;
}

/* Ending the stream lets a recording close its file. A second signal does not wait for that. */
static gboolean on_signal(gpointer data) {
  Player *player = data;
  if (player->was_signalled)
    return on_drain_overdue(player);
  player->was_signalled = TRUE;
  gst_element_call_async(player->pipeline, send_eos, NULL, NULL);
  g_timeout_add_seconds(DRAINING_SECONDS, on_drain_overdue, player);
  return G_SOURCE_CONTINUE;
}

static GstPadProbeReturn on_frame(GstPad *pad, GstPadProbeInfo *probe, gpointer guard) {
  g_atomic_int_set(&((Guard *)guard)->silent_seconds, 0);
  return GST_PAD_PROBE_OK;
}

static gboolean on_second(gpointer data) {
  Guard *guard = data;
  guint silent_seconds = g_atomic_int_add(&guard->silent_seconds, 1);
  if (silent_seconds < guard->limit_seconds)
    return G_SOURCE_CONTINUE;
  g_autofree char *reason = g_strdup_printf("no frame reached %s for %u s",
                                            GST_OBJECT_NAME(guard->element), silent_seconds);
  end(guard->player, TRUE, reason);
  return G_SOURCE_REMOVE;
}

/* A stock watchdog misses a hang while the camera opens or behind a leaky queue, and takes gap
 * events for frames. None of these may leave a camera online. */
static void guard_against_silence(Player *player, guint limit_seconds) {
  const GPtrArray *guarded = player->alarms->len ? player->alarms : player->reports;
  for (guint i = 0; i < guarded->len; i++) {
    Guard *guard = g_memdup2(&(Guard){player, guarded->pdata[i], limit_seconds}, sizeof *guard);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(guard->element, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_frame, guard, g_free);
    g_timeout_add(1000, on_second, guard);
  }
}

static gboolean on_tending_due(gpointer outbox) {
  outbox_tend(outbox);
  return G_SOURCE_CONTINUE;
}

static void play(GstElement *pipeline, gpointer unused) {
  if (gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    GST_ELEMENT_ERROR(pipeline, CORE, STATE_CHANGE, ("The pipeline does not start"), (NULL));
}

static void stop(GstElement *pipeline, gpointer stopped) {
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_async_queue_push(stopped, pipeline);
}

/* Alarms may change until the last thread stops, so the bus is emptied only then. */
static void wind_down(Player *player, GstBus *bus) {
  g_autoptr(GAsyncQueue) stopped = g_async_queue_new();
  gst_pipeline_set_auto_flush_bus(GST_PIPELINE(player->pipeline), FALSE);
  gst_element_call_async(player->pipeline, stop, g_async_queue_ref(stopped),
                         (GDestroyNotify)g_async_queue_unref);
  if (!g_async_queue_timeout_pop(stopped, STOPPING_TIME))
    say("The pipeline is stuck, and is left as it is");
  for (GstMessage *message; (message = gst_bus_pop_filtered(bus, GST_MESSAGE_APPLICATION));) {
    add_alarm(player, message);
    gst_message_unref(message);
  }
}

gboolean player_run(Player *player, Outbox *outbox, guint silence_seconds) {
  g_autoptr(GstBus) bus = gst_element_get_bus(player->pipeline);
  player->outbox = outbox;
  player->loop = g_main_loop_new(NULL, FALSE);
  tap_outputs(player->reports, on_report, outbox);
  tap_outputs(player->alarms, on_alarm, NULL);
  gst_bus_set_sync_handler(bus, filter_message, NULL, NULL);
  gst_bus_add_watch(bus, on_message, player);
  g_unix_signal_add(SIGINT, on_signal, player);
  g_unix_signal_add(SIGTERM, on_signal, player);
  guard_against_silence(player, silence_seconds);
  g_timeout_add_seconds(TENDING_SECONDS, on_tending_due, outbox);
  gst_element_call_async(player->pipeline, play, NULL, NULL);
  g_main_loop_run(player->loop);

  wind_down(player, bus);
  outbox_close(outbox, player->reason);
  return !player->has_failed;
}
