#include "pipelines/mqtt/outbox.h"

#include "ops/lock.h"

#define MEASUREMENT_BYTES (4 << 20)
#define STATUS_PERIOD (10 * G_TIME_SPAN_SECOND)
/* After this, a slow broker's measurements make way for the farewell. */
#define CLOSING_TIME (2 * G_TIME_SPAN_SECOND)

typedef struct {
  char *payload;
  gboolean is_due; /* To be sent. A change in the spool stands in for it. */
} AlarmState;

struct Outbox {
  char *root; /* Of every topic. */
  char *camera;
  guint n_alarms;

  GMutex alarm_lock; /* For these two. It is held while the disk works. */
  Spool *spool;
  GHashTable *states; /* From an alarm's name to its AlarmState. */

  GMutex lock; /* For the rest. It may be taken while the other is held. */
  GQueue measurements;
  gsize measurement_bytes;
  guint64 added, delivered, dropped, logged_drops; /* Counts of measurements. */
  guint64 lost_changes;
  gboolean is_online, has_said_farewell;
  gint64 status_due, closed_at; /* Monotonic times. */
  char *closing_reason;         /* NULL until it is closed. */
};

Outbox *outbox_new(const char *prefix, const char *camera, guint n_alarms, Spool *spool) {
  Outbox *outbox = g_new0(Outbox, 1);
  outbox->root = g_strjoin("/", prefix, camera, NULL);
  outbox->camera = g_strdup(camera);
  outbox->n_alarms = n_alarms;
  outbox->spool = spool;
  outbox->states = g_hash_table_new(g_str_hash, g_str_equal);
  return outbox;
}

/* Takes the payload. `sublevel` may be NULL. */
static Letter *letter_new(const Outbox *outbox, LetterKind kind, char *payload, const char *level,
                          const char *sublevel) {
  Letter letter = {.kind = kind,
                   .topic = g_strjoin("/", outbox->root, level, sublevel, NULL),
                   .payload = payload};
  return g_memdup2(&letter, sizeof letter);
}

void letter_free(Letter *letter) {
  g_free(letter->topic);
  g_free(letter->payload);
  g_free(letter);
}

static void go_online(Outbox *outbox) {
  if (!outbox->is_online)
    outbox->status_due = 0;
  outbox->is_online = TRUE;
}

static char *pop_measurement(Outbox *outbox) {
  char *line = g_queue_pop_head(&outbox->measurements);
  outbox->measurement_bytes -= line ? strlen(line) : 0;
  return line;
}

static void keep_newest(Outbox *outbox, gsize bytes) {
  for (; outbox->measurement_bytes > bytes; outbox->dropped++)
    g_free(pop_measurement(outbox));
}

void outbox_add_measurement(Outbox *outbox, const char *line, gsize length) {
  CUV_HOLD(&outbox->lock);
  outbox->added++;
  keep_newest(outbox, MEASUREMENT_BYTES - MIN(length, MEASUREMENT_BYTES));
  g_queue_push_tail(&outbox->measurements, g_strndup(line, length));
  outbox->measurement_bytes += length;
  if (outbox->n_alarms == 0)
    go_online(outbox);
}

static void make_states_due(Outbox *outbox) {
  GHashTableIter states;
  g_hash_table_iter_init(&states, outbox->states);
  for (AlarmState *state; g_hash_table_iter_next(&states, NULL, (gpointer *)&state);)
    state->is_due = TRUE;
}

/* A damaged change does not say whose it was, so every state goes again. */
static void lose_change(Outbox *outbox, const GError *error) {
  say("An alarm change is lost, though each alarm's present state still goes: %s", error->message);
  make_states_due(outbox);
  CUV_HOLD(&outbox->lock);
  outbox->lost_changes++;
}

static gboolean spool_change(Outbox *outbox, const char *text) {
  g_autoptr(GError) error = NULL;
  say("%s", text);
  if (!spool_add(outbox->spool, text, &error))
    lose_change(outbox, error);
  return !error;
}

static AlarmState *state_of(Outbox *outbox, const char *alarm) {
  if (!g_hash_table_contains(outbox->states, alarm))
    g_hash_table_insert(outbox->states, g_strdup(alarm), g_new0(AlarmState, 1));
  return g_hash_table_lookup(outbox->states, alarm);
}

void outbox_add_alarm(Outbox *outbox, const char *alarm, const char *change, const char *present) {
  CUV_HOLD(&outbox->alarm_lock);
  AlarmState *state = state_of(outbox, alarm);
  gboolean is_spooled = change && spool_change(outbox, change);
  state->is_due = !is_spooled;
  g_free(state->payload);
  state->payload = g_strdup(present);

  g_mutex_lock(&outbox->lock);
  if (g_hash_table_size(outbox->states) == outbox->n_alarms)
    go_online(outbox);
  g_mutex_unlock(&outbox->lock);
}

void outbox_close(Outbox *outbox, const char *reason) {
  CUV_HOLD(&outbox->lock);
  outbox->closing_reason = g_strdup(reason);
  outbox->closed_at = g_get_monotonic_time();
}

/* No reason means online. */
static JsonObject *status_new(const Outbox *outbox, const char *reason) {
  JsonObject *status = payload_new("status", outbox->camera);
  payload_set_text(status, "state", reason ? "offline" : "online");
  if (reason)
    payload_set_text(status, "reason", reason);
  return status;
}

Letter *outbox_greet(Outbox *outbox) {
  g_mutex_lock(&outbox->alarm_lock);
  make_states_due(outbox);
  g_mutex_unlock(&outbox->alarm_lock);

  g_mutex_lock(&outbox->lock);
  outbox->status_due = 0;
  outbox->has_said_farewell = FALSE;
  g_mutex_unlock(&outbox->lock);

  g_autoptr(JsonObject) will = status_new(outbox, "connection lost");
  json_object_set_null_member(will, "time");
  return letter_new(outbox, LETTER_STATUS, payload_to_text(will), "status", NULL);
}

/* A power failure can leave anything in a file. */
static Letter *read_change(Outbox *outbox, gsize number, GError **error) {
  g_autofree char *text = spool_read(outbox->spool, number, error);
  if (!text)
    return NULL;
  g_autoptr(JsonNode) root = json_from_string(text, NULL);
  JsonNode *source = root && JSON_NODE_HOLDS_OBJECT(root)
                         ? json_object_get_member(json_node_get_object(root), "source")
                         : NULL;
  const char *alarm = source ? json_node_get_string(source) : NULL;
  if (!alarm || !check_topic_level("alarm", alarm, NULL)) {
    cuv_fail(error, CUV_ERROR_SETTINGS, "number %" G_GSIZE_FORMAT " in the spool is damaged",
             number);
    return NULL;
  }
  Letter *letter = letter_new(outbox, LETTER_CHANGE, g_steal_pointer(&text), "alarms", alarm);
  letter->spool_number = number;
  return letter;
}

static Letter *take_change(Outbox *outbox) {
  for (gsize number; (number = spool_take(outbox->spool));) {
    g_autoptr(GError) error = NULL;
    Letter *letter = read_change(outbox, number, &error);
    if (letter)
      return letter;
    lose_change(outbox, error);
    spool_remove(outbox->spool, number);
  }
  return NULL;
}

static Letter *take_state(Outbox *outbox) {
  GHashTableIter states;
  const char *alarm;
  AlarmState *state;
  g_hash_table_iter_init(&states, outbox->states);
  while (g_hash_table_iter_next(&states, (gpointer *)&alarm, (gpointer *)&state))
    if (state->is_due) {
      state->is_due = FALSE;
      return letter_new(outbox, LETTER_STATE, g_strdup(state->payload), "alarms", alarm);
    }
  return NULL;
}

static Letter *status_letter(Outbox *outbox, LetterKind kind, const char *reason) {
  g_autoptr(JsonObject) status = status_new(outbox, reason);
  json_object_set_int_member(status, "measurements", outbox->added);
  json_object_set_int_member(status, "dropped-measurements", outbox->dropped);
  json_object_set_int_member(status, "lost-changes", outbox->lost_changes);
  return letter_new(outbox, kind, payload_to_text(status), "status", NULL);
}

static Letter *take_status(Outbox *outbox) {
  CUV_HOLD(&outbox->lock);
  gint64 now = g_get_monotonic_time();
  if (outbox->closing_reason || now < outbox->status_due)
    return NULL;
  outbox->status_due = now + STATUS_PERIOD;
  return status_letter(outbox, LETTER_STATUS, outbox->is_online ? NULL : "starting");
}

static Letter *take_measurement(Outbox *outbox) {
  CUV_HOLD(&outbox->lock);
  if (outbox->has_said_farewell)
    return NULL;
  if (outbox->closing_reason && g_get_monotonic_time() > outbox->closed_at + CLOSING_TIME)
    keep_newest(outbox, 0);
  char *line = pop_measurement(outbox);
  return line ? letter_new(outbox, LETTER_MEASUREMENT, line, "measurements", NULL) : NULL;
}

/* Its counts are final only when every measurement is settled. */
static Letter *take_farewell(Outbox *outbox) {
  CUV_HOLD(&outbox->lock);
  gboolean is_settled = outbox->delivered + outbox->dropped == outbox->added;
  if (!outbox->closing_reason || !is_settled || outbox->has_said_farewell)
    return NULL;
  outbox->has_said_farewell = TRUE;
  return status_letter(outbox, LETTER_FAREWELL, outbox->closing_reason);
}

/* The alarm lock is held throughout, so that `online` never overtakes a state. */
Letter *outbox_take(Outbox *outbox) {
  static Letter *(*const in_order[])(Outbox *) = {take_change, take_state, take_status,
                                                  take_measurement, take_farewell};
  CUV_HOLD(&outbox->alarm_lock);
  Letter *letter = NULL;
  for (gsize i = 0; !letter && i < G_N_ELEMENTS(in_order); i++)
    letter = in_order[i](outbox);
  return letter;
}

void outbox_settle(Outbox *outbox, Letter *letter, gboolean delivered) {
  if (letter->kind == LETTER_CHANGE) {
    CUV_HOLD(&outbox->alarm_lock);
    if (delivered)
      spool_remove(outbox->spool, letter->spool_number);
    else
      spool_put_back(outbox->spool, letter->spool_number);
  } else if (letter->kind == LETTER_MEASUREMENT) {
    CUV_HOLD(&outbox->lock);
    outbox->delivered += delivered;
    outbox->dropped += !delivered;
  }
  letter_free(letter);
}

/* At the end, whatever was not delivered is dropped. */
static void log_drops(Outbox *outbox, gboolean is_last) {
  g_mutex_lock(&outbox->lock);
  guint64 added = outbox->added, dropped = is_last ? added - outbox->delivered : outbox->dropped;
  gboolean has_grown = dropped > outbox->logged_drops;
  outbox->logged_drops = dropped;
  g_mutex_unlock(&outbox->lock);
  if (has_grown)
    say("Dropped %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " measurements", dropped, added);
}

void outbox_tend(Outbox *outbox) {
  log_drops(outbox, FALSE);
  CUV_HOLD(&outbox->alarm_lock);
  spool_save(outbox->spool);
}

void outbox_finish(Outbox *outbox) {
  log_drops(outbox, TRUE);
  CUV_HOLD(&outbox->alarm_lock);
  guint unsaved = spool_save(outbox->spool);
  guint saved = spool_length(outbox->spool) - unsaved;
  if (saved > 0)
    say("%u alarm changes wait in the spool for the next start", saved);
  if (unsaved > 0)
    say("%u alarm changes are lost: neither the broker nor the spool took them", unsaved);
}
