/* Names, the status's payload and the log. Results are written by the plugin's own code. */
#pragma once

#include "ops/error.h"

#include <json-glib/json-glib.h>

/* One line on standard error. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Refuses a name that is not one plain level of a topic. `what` says whose it is. */
gboolean check_topic_level(const char *what, const char *name, GError **error);

/* An object that starts as visionreport's lines do: `type`, `source` and the present `time`. */
JsonObject *payload_new(const char *type, const char *source);
void payload_set_text(JsonObject *payload, const char *name, const char *text);
char *payload_to_text(JsonObject *payload);
