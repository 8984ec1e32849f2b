#include "pipelines/mqtt/text.h"

#include "gst/result.h"

#include <mosquitto.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_LEVEL 64

void say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  fprintf(stderr, "%s\n", text);
}

gboolean check_topic_level(const char *what, const char *name, GError **error) {
  gsize length = strlen(name);
  if (length > 0 && length <= LONGEST_LEVEL && *name != '$' && !strpbrk(name, "/+#") &&
      mosquitto_validate_utf8(name, length) == MOSQ_ERR_SUCCESS)
    return TRUE;
  g_autofree char *shown = g_strescape(name, NULL);
  return cuv_fail(
      error, CUV_ERROR_SETTINGS,
      "The %s '%s' cannot be in a topic: it needs 1 to %d bytes of printable UTF-8, with "
      "no /, + or #, and no $ at the start",
      what, shown, LONGEST_LEVEL);
}

void payload_set_text(JsonObject *payload, const char *name, const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  /* json-glib 1.6 does not escape this one control character. */
  json_object_set_string_member(payload, name, g_strdelimit(valid, "\x1f", ' '));
}

JsonObject *payload_new(const char *type, const char *source) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *time = g_date_time_format(now, CUV_JSON_TIME_FORMAT);
  JsonObject *payload = json_object_new();
  payload_set_text(payload, "type", type);
  payload_set_text(payload, "source", source);
  payload_set_text(payload, "time", time);
  return payload;
}

char *payload_to_text(JsonObject *payload) {
  g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), payload);
  return json_to_string(root, FALSE);
}
