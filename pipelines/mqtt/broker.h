/* A thread that keeps a connection to the broker, and empties an outbox into it. */
#pragma once

#include "pipelines/mqtt/outbox.h"

typedef struct {
  char *host, *client_id;
  int port, keepalive_seconds;
  gboolean is_version_3;
  char *user, *password; /* May be NULL. */
  gboolean use_tls;
  char *ca_file, *cert_file, *key_file; /* May be NULL. No CA file means the system's. */
} BrokerSettings;

typedef struct Broker Broker;

/* Fails only for settings that can never work. A broker that is away, or refuses us, is logged and
 * tried again. Both arguments must last as long as the process. */
Broker *broker_start(const BrokerSettings *settings, Outbox *outbox, GError **error);

/* Once the outbox is closed: waits a few seconds at most for the farewell to arrive. The thread
 * may then still be stuck in a call, so the process must end with _exit(). */
void broker_finish(Broker *broker);
