#include "pipelines/mqtt/broker.h"

#include <errno.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netdb.h>
#include <poll.h>

/* The library and the socket hold no more than these, so an alarm never queues behind much. */
#define MOST_UNACKNOWLEDGED 64
#define QOS_AT_LEAST_ONCE 1
#define POLL_MS 20
#define FIRST_RETRY (100 * G_TIME_SPAN_MILLISECOND)
#define SLOWEST_RETRY (5 * G_TIME_SPAN_SECOND)
#define FINISHING_TIME (5 * G_TIME_SPAN_SECOND)

struct Broker {
  const BrokerSettings *settings;
  Outbox *outbox;
  /* Each carries one signal: to the thread, that its next try is the last; and back, its end. */
  GAsyncQueue *hurry, *finished;
  char *logged_problem; /* NULL once the broker is back. */
  gboolean has_logged_refusal;
};

/* One connection. Each has a new client, so the library never resends anything stale. */
typedef struct {
  Broker *broker;
  struct mosquitto *client;
  GQueue unacknowledged; /* Of Letter. */
  gboolean is_accepted;
  gboolean is_done; /* The farewell has arrived. */
  char *problem;    /* The first, which ends it. */
  char *detail;     /* What the library last logged as an error. */
} Session;

/* Takes the text. */
static void note_problem(Session *session, char *problem) {
  if (session->problem)
    g_free(problem);
  else
    session->problem = problem;
}

/* `status` is the library's. */
static gboolean check(Session *session, int status) {
  if (status == MOSQ_ERR_SUCCESS)
    return TRUE;
  const char *cause =
      status == MOSQ_ERR_KEEPALIVE ? "It does not answer." : mosquitto_strerror(status);
  note_problem(session, g_strjoin(" ", cause, session->detail, NULL));
  return FALSE;
}

static void on_log(struct mosquitto *client, void *data, int level, const char *text) {
  Session *session = data;
  if (level == MOSQ_LOG_ERR && !session->detail)
    session->detail = g_strdup(text);
}

static void on_connect(struct mosquitto *client, void *data, int reason) {
  Session *session = data;
  session->is_accepted = reason == 0;
  if (!session->is_accepted)
    note_problem(session, g_strdup(reason < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(reason)
                                                                : mosquitto_reason_string(reason)));
}

/* A refused measurement is dropped. Anything else is too important, and ends the connection. */
static void note_refusal(Session *session, const Letter *letter, const char *reason) {
  g_autofree char *problem = g_strdup_printf("It refuses %s: %s", letter->topic, reason);
  if (letter->kind != LETTER_MEASUREMENT) {
    note_problem(session, g_steal_pointer(&problem));
  } else if (!session->broker->has_logged_refusal) {
    say("Measurements are dropped by the broker. %s", problem);
    session->broker->has_logged_refusal = TRUE;
  }
}

static int differs_in_id(gconstpointer letter, gconstpointer id) {
  return ((const Letter *)letter)->id != *(const int *)id;
}

static void on_acknowledgement(struct mosquitto *client, void *data, int id, int reason,
                               const mosquitto_property *properties) {
  Session *session = data;
  GList *node = g_queue_find_custom(&session->unacknowledged, &id, differs_in_id);
  if (!node)
    return;
  Letter *letter = node->data;
  g_queue_delete_link(&session->unacknowledged, node);
  gboolean delivered = reason < MQTT_RC_UNSPECIFIED;
  if (!delivered)
    note_refusal(session, letter, mosquitto_reason_string(reason));
  if (delivered && !session->problem && session->broker->logged_problem) {
    say("The broker %s is back", session->broker->settings->host);
    g_clear_pointer(&session->broker->logged_problem, g_free);
  }
  session->is_done |= delivered && letter->kind == LETTER_FAREWELL;
  outbox_settle(session->broker->outbox, letter, delivered);
}

/* Nobody is there to type a key's pass phrase. */
static int no_pass_phrase(char *buffer, int size, int is_writing, void *data) {
  return 0;
}

static int set_tls(struct mosquitto *client, const BrokerSettings *settings) {
  if (!settings->ca_file)
    mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, TRUE);
  if (!settings->ca_file && !settings->cert_file)
    return MOSQ_ERR_SUCCESS;
  /* The call insists on a file or a folder of authorities, even beside the system's. */
  return mosquitto_tls_set(client, settings->ca_file, settings->ca_file ? NULL : "/etc/ssl/certs",
                           settings->cert_file, settings->key_file, no_pass_phrase);
}

static gboolean session_prepare(Session *session) {
  const BrokerSettings *settings = session->broker->settings;
  struct mosquitto *client = session->client = mosquitto_new(settings->client_id, TRUE, session);
  if (!client)
    return check(session, MOSQ_ERR_ERRNO);
  mosquitto_log_callback_set(client, on_log);
  mosquitto_connect_callback_set(client, on_connect);
  mosquitto_publish_v5_callback_set(client, on_acknowledgement);
  mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION,
                       settings->is_version_3 ? MQTT_PROTOCOL_V311 : MQTT_PROTOCOL_V5);
  mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, TRUE);
  g_autoptr(Letter) will = outbox_greet(session->broker->outbox);
  return check(session, mosquitto_will_set(client, will->topic, strlen(will->payload),
                                           will->payload, QOS_AT_LEAST_ONCE, TRUE)) &&
         check(session, mosquitto_username_pw_set(client, settings->user, settings->password)) &&
         (!settings->use_tls || check(session, set_tls(client, settings)));
}

/* Without a word to the broker, so that the will takes effect. */
static void session_clear(Session *session) {
  mosquitto_destroy(session->client);
  for (Letter *letter; (letter = g_queue_pop_tail(&session->unacknowledged));)
    outbox_settle(session->broker->outbox, letter, FALSE);
  g_free(session->problem);
  g_free(session->detail);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static void send_letter(Session *session, Letter *letter) {
  gboolean is_retained = letter->kind != LETTER_MEASUREMENT;
  int status =
      mosquitto_publish(session->client, &letter->id, letter->topic, strlen(letter->payload),
                        letter->payload, QOS_AT_LEAST_ONCE, is_retained);
  if (status == MOSQ_ERR_SUCCESS) {
    g_queue_push_tail(&session->unacknowledged, letter);
    return;
  }
  if (status == MOSQ_ERR_OVERSIZE_PACKET || status == MOSQ_ERR_PAYLOAD_SIZE)
    note_refusal(session, letter, mosquitto_strerror(status));
  else
    check(session, status);
  outbox_settle(session->broker->outbox, letter, FALSE);
}

static void send_letters(Session *session) {
  Letter *letter;
  while (!session->problem && session->unacknowledged.length < MOST_UNACKNOWLEDGED &&
         (letter = outbox_take(session->broker->outbox)))
    send_letter(session, letter);
}

/* The kernel's own tries would come ever more rarely, for two minutes. Returns an errno. */
static int await_connection(int socket) {
  struct pollfd wait = {socket, POLLOUT};
  if (TEMP_FAILURE_RETRY(poll(&wait, 1, SLOWEST_RETRY / G_TIME_SPAN_MILLISECOND)) <= 0)
    return ETIMEDOUT;
  int failure = 0;
  getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
  return failure == 0 && wait.revents & POLLHUP ? ECONNREFUSED : failure;
}

/* With TLS the library needs the host's name, to check it. It then takes the first address that
 * suits the local one, so only the family can be chosen. */
static gboolean session_reach(Session *session, const struct addrinfo *address) {
  const BrokerSettings *settings = session->broker->settings;
  char number[NI_MAXHOST] = "";
  getnameinfo(address->ai_addr, address->ai_addrlen, number, sizeof number, NULL, 0,
              NI_NUMERICHOST);
  const char *local = address->ai_family == AF_INET ? "0.0.0.0" : "::";
  if (!check(session, mosquitto_connect_bind_async(
                          session->client, settings->use_tls ? settings->host : number,
                          settings->port, settings->keepalive_seconds, local)))
    return FALSE;
  int failure = await_connection(mosquitto_socket(session->client));
  if (failure)
    note_problem(session, g_strdup(g_strerror(failure)));
  return !failure;
}

static void session_run(Session *session) {
  while (!session->problem && !session->is_done) {
    if (session->is_accepted)
      send_letters(session);
    check(session, mosquitto_loop(session->client, POLL_MS, 1));
  }
  if (session->is_done)
    mosquitto_disconnect(session->client);
}

/* A problem that lasts is logged once. */
static void log_problem(Broker *broker, const char *problem) {
  if (g_strcmp0(problem, broker->logged_problem) == 0)
    return;
  say("No connection to the broker %s, port %d: %s", broker->settings->host, broker->settings->port,
      problem);
  g_free(broker->logged_problem);
  broker->logged_problem = g_strdup(problem);
}

/* Uses the first address that answers. Returns whether the farewell arrived. */
static gboolean connect_to_any(Broker *broker, const struct addrinfo *address) {
  g_autofree char *first_problem = NULL;
  for (; address; address = address->ai_next) {
    g_auto(Session) session = {broker};
    if (session_prepare(&session) && session_reach(&session, address)) {
      session_run(&session);
      if (!session.is_done)
        log_problem(broker, session.problem);
      return session.is_done;
    }
    if (!first_problem)
      first_problem = g_steal_pointer(&session.problem);
  }
  log_problem(broker, first_problem);
  return FALSE;
}

static gboolean connect_once(Broker *broker) {
  struct addrinfo *addresses;
  int status = getaddrinfo(broker->settings->host, NULL,
                           &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
  if (status != 0) {
    log_problem(broker, gai_strerror(status));
    return FALSE;
  }
  gboolean is_done = connect_to_any(broker, addresses);
  freeaddrinfo(addresses);
  return is_done;
}

static gpointer keep_connected(gpointer data) {
  Broker *broker = data;
  gboolean is_last_try = FALSE;
  for (GTimeSpan delay = FIRST_RETRY;; delay = MIN(2 * delay, SLOWEST_RETRY)) {
    gint64 started = g_get_monotonic_time();
    if (connect_once(broker) || is_last_try)
      break;
    GTimeSpan spent = g_get_monotonic_time() - started;
    /* After a connection that lasted, the broker may be back at once. */
    if (spent > SLOWEST_RETRY)
      delay = FIRST_RETRY;
    is_last_try = g_async_queue_timeout_pop(broker->hurry, MAX(delay - spent, 0)) != NULL;
  }
  g_async_queue_push(broker->finished, broker);
  return NULL;
}

static gboolean check_settings(Broker *broker, GError **error) {
  g_auto(Session) trial = {broker};
  return session_prepare(&trial) ||
         cuv_fail(error, CUV_ERROR_SETTINGS, "The broker's settings: %s", trial.problem);
}

Broker *broker_start(const BrokerSettings *settings, Outbox *outbox, GError **error) {
  mosquitto_lib_init();
  Broker checked = {.settings = settings, .outbox = outbox};
  if (!check_settings(&checked, error))
    return NULL;
  Broker *broker = g_memdup2(&checked, sizeof checked);
  broker->hurry = g_async_queue_new();
  broker->finished = g_async_queue_new();
  g_thread_unref(g_thread_new("broker", keep_connected, broker));
  return broker;
}

void broker_finish(Broker *broker) {
  g_async_queue_push(broker->hurry, broker);
  g_async_queue_timeout_pop(broker->finished, FINISHING_TIME);
}
