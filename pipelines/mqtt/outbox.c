#include "pipelines/mqtt/outbox.h"

#define MEASUREMENT_BYTES (4 << 20)
#define STATUS_PERIOD (10 * G_TIME_SPAN_SECOND)
/* After this, a slow broker's measurements make way for the farewell. */
#define CLOSING_TIME (2 * G_TIME_SPAN_SECOND)

typedef struct {
  char *payload;
  gboolean is_due;
} AlarmState;

struct Outbox {
  char *root, *camera;
  guint alarms;

  GMutex alarm_lock; /* Held while the disk works. */
  Spool *spool;
  GHashTable *states; /* From an alarm's name to its AlarmState. */

  GMutex lock; /* For the rest. It may be taken while the other is held. */
  GQueue measurements;
  gsize measurement_bytes;
  guint64 added, delivered, dropped, logged_drops, lost_changes;
  gboolean is_online, has_said_farewell;
  gint64 status_due, closed_at;
  char *closing_reason;
};

Outbox *outbox_new(const char *prefix, const char *camera, guint alarms, Spool *spool) {
  Outbox *outbox = g_new0(Outbox, 1);
  outbox->root = g_strjoin("/", prefix, camera, NULL);
  outbox->camera = g_strdup(camera);
  outbox->alarms = alarms;
  outbox->spool = spool;
  outbox->states = g_hash_table_new(g_str_hash, g_str_equal);
  return outbox;
}

/* Takes the payload. */
static Letter *letter_new(const Outbox *outbox, LetterKind kind, char *payload, const char *level,
                          const char *sublevel) {
  Letter letter = {kind, g_strjoin("/", outbox->root, level, sublevel, NULL), payload};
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
  g_mutex_lock(&outbox->lock);
  outbox->added++;
  keep_newest(outbox, MEASUREMENT_BYTES - MIN(length, MEASUREMENT_BYTES));
  g_queue_push_tail(&outbox->measurements, g_strndup(line, length));
  outbox->measurement_bytes += length;
  if (outbox->alarms == 0)
    go_online(outbox);
  g_mutex_unlock(&outbox->lock);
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
  g_mutex_lock(&outbox->lock);
  outbox->lost_changes++;
  g_mutex_unlock(&outbox->lock);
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
  g_mutex_lock(&outbox->alarm_lock);
  AlarmState *state = state_of(outbox, alarm);
  state->is_due = !(change && spool_change(outbox, change));
  g_free(state->payload);
  state->payload = g_strdup(present);

  g_mutex_lock(&outbox->lock);
  if (g_hash_table_size(outbox->states) == outbox->alarms)
    go_online(outbox);
  g_mutex_unlock(&outbox->lock);
  g_mutex_unlock(&outbox->alarm_lock);
}

void outbox_close(Outbox *outbox, const char *reason) {
  g_mutex_lock(&outbox->lock);
  outbox->closing_reason = g_strdup(reason);
  outbox->closed_at = g_get_monotonic_time();
  g_mutex_unlock(&outbox->lock);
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
    fail(error, "number %" G_GSIZE_FORMAT " in the spool is damaged", number);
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

static Letter *take_other(Outbox *outbox) {
  gint64 now = g_get_monotonic_time();
  if (outbox->has_said_farewell)
    return NULL;
  if (!outbox->closing_reason && now >= outbox->status_due) {
    outbox->status_due = now + STATUS_PERIOD;
    return status_letter(outbox, LETTER_STATUS, outbox->is_online ? NULL : "starting");
  }
  if (outbox->closing_reason && now > outbox->closed_at + CLOSING_TIME)
    keep_newest(outbox, 0);
  char *line = pop_measurement(outbox);
  if (line)
    return letter_new(outbox, LETTER_MEASUREMENT, line, "measurements", NULL);
  /* Its count is final only when every measurement is settled. */
  outbox->has_said_farewell =
      outbox->closing_reason && outbox->delivered + outbox->dropped == outbox->added;
  return outbox->has_said_farewell ? status_letter(outbox, LETTER_FAREWELL, outbox->closing_reason)
                                   : NULL;
}

/* The alarm lock is held throughout, so that `online` never overtakes a state. */
Letter *outbox_take(Outbox *outbox) {
  g_mutex_lock(&outbox->alarm_lock);
  Letter *letter = take_change(outbox);
  if (!letter)
    letter = take_state(outbox);
  g_mutex_lock(&outbox->lock);
  if (!letter)
    letter = take_other(outbox);
  g_mutex_unlock(&outbox->lock);
  g_mutex_unlock(&outbox->alarm_lock);
  return letter;
}

void outbox_settle(Outbox *outbox, Letter *letter, gboolean delivered) {
  if (letter->kind == LETTER_CHANGE) {
    g_mutex_lock(&outbox->alarm_lock);
    (delivered ? spool_remove : spool_put_back)(outbox->spool, letter->spool_number);
    g_mutex_unlock(&outbox->alarm_lock);
  } else if (letter->kind == LETTER_MEASUREMENT) {
    g_mutex_lock(&outbox->lock);
    outbox->delivered += delivered;
    outbox->dropped += !delivered;
    g_mutex_unlock(&outbox->lock);
  }
  letter_free(letter);
}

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
  g_mutex_lock(&outbox->alarm_lock);
  spool_save(outbox->spool);
  g_mutex_unlock(&outbox->alarm_lock);
}

void outbox_finish(Outbox *outbox) {
  log_drops(outbox, TRUE);
  g_mutex_lock(&outbox->alarm_lock);
  guint unsaved = spool_save(outbox->spool), changes = spool_length(outbox->spool) - unsaved;
  g_mutex_unlock(&outbox->alarm_lock);
  if (changes > 0)
    say("%u alarm changes wait in the spool for the next start", changes);
  if (unsaved > 0)
    say("%u alarm changes are lost: neither the broker nor the spool took them", unsaved);
}
