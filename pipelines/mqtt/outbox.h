/* What waits for the broker, and in which order it goes: alarm changes, alarm states, the camera's
 * status, measurements. Any thread may call these, and none waits for the network. */
#pragma once

#include "pipelines/mqtt/spool.h"
#include "pipelines/mqtt/text.h"

typedef enum {
  LETTER_CHANGE,
  LETTER_STATE,
  LETTER_STATUS,
  LETTER_MEASUREMENT, /* The only kind that is not retained, and may be dropped. */
  LETTER_FAREWELL,    /* The last status. */
} LetterKind;

typedef struct {
  LetterKind kind;
  char *topic, *payload;
  gsize spool_number; /* Of a change. */
  int id;             /* For the sender's use. */
} Letter;

typedef struct Outbox Outbox;

/* Topics start with `prefix`/`camera`. The camera is online once each of its alarms has a state,
 * or without alarms once it has a measurement. An outbox lasts as long as the process. */
Outbox *outbox_new(const char *prefix, const char *camera, guint n_alarms, Spool *spool);

/* This one waits for no disk either, so a streaming thread may call it. */
void outbox_add_measurement(Outbox *outbox, const char *line, gsize length);
/* `present` may be sent any number of times. `change` is NULL unless the state is a new one. */
void outbox_add_alarm(Outbox *outbox, const char *alarm, const char *change, const char *present);

/* Nothing more will be added. The farewell follows what is left. */
void outbox_close(Outbox *outbox, const char *reason);

/* For a new connection: every state and the status go again. Returns its last will. */
Letter *outbox_greet(Outbox *outbox);
/* The next to send, or NULL. Each must be settled, which frees it. */
Letter *outbox_take(Outbox *outbox);
void outbox_settle(Outbox *outbox, Letter *letter, gboolean delivered);

/* Now and then: saves the changes that the disk refused, and logs any new drops. */
void outbox_tend(Outbox *outbox);
/* At the end: saves them likewise, and logs what never reached the broker. */
void outbox_finish(Outbox *outbox);

void letter_free(Letter *letter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Letter, letter_free)
