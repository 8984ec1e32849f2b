/* Plays a pipeline, and puts its reports' lines and its alarms' results in an outbox. A camera's
 * driver can block for ever, so every wait here has an end. */
#pragma once

#include "pipelines/mqtt/outbox.h"

typedef struct Player Player;

/* From gst-launch-1.0's words. Refuses a pipeline with nothing to publish, or with alarms whose
 * names do not make a topic each. A player lasts as long as the process. */
Player *player_new(char **words, GError **error);

guint player_count_alarms(const Player *player);

/* Plays until the stream's end, SIGINT, SIGTERM or a failure, and then closes the outbox with the
 * reason. It is a failure if an alarm, or without alarms a report, gets no frame for
 * `silence_seconds`. Returns whether it ended well. */
gboolean player_run(Player *player, Outbox *outbox, guint silence_seconds);
