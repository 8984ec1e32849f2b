/* cudavision-mqtt plays a pipeline, and publishes its results to an MQTT broker.
 *
 *   cudavision-mqtt --host localhost --camera oven visiontestsrc is-live=true \
 *       ! cudalabel threshold=9000 ! visionalarm name=hot above=10000 ! visionreport ! fakesink
 *
 * docs/monitoring.md defines the topics. */
#include "pipelines/mqtt/broker.h"
#include "pipelines/mqtt/player.h"

#include <errno.h>
#include <gst/gst.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define UNSET G_MININT
#define MQTT_PORT 1883
#define MQTT_TLS_PORT 8883

static BrokerSettings settings = {.port = UNSET, .keepalive_seconds = 15};
static char *camera, *prefix, *login_file, *spool_folder;
static int silence_seconds = 60;

/* Names are taken as bytes, which is UTF-8 whatever the locale. */
#define TEXT G_OPTION_ARG_FILENAME

static const GOptionEntry entries[] = {
    {"host", 0, 0, TEXT, &settings.host, "The broker's name or address (required)", "HOST"},
    {"port", 0, 0, G_OPTION_ARG_INT, &settings.port, "Its port (default: 1883, or 8883 with TLS)",
     "PORT"},
    {"camera", 0, 0, TEXT, &camera, "This camera's name, unique on the broker (required)", "NAME"},
    {"prefix", 0, 0, TEXT, &prefix, "The start of every topic (default: cudavision)", "PREFIX"},
    {"login", 0, 0, TEXT, &login_file, "A file of two lines: the user and the password", "FILE"},
    {"tls", 0, 0, G_OPTION_ARG_NONE, &settings.use_tls,
     "Use TLS, trusting the system's authorities"},
    {"ca-file", 0, 0, TEXT, &settings.ca_file, "Use TLS, trusting only these authorities", "PEM"},
    {"cert-file", 0, 0, TEXT, &settings.cert_file, "Use TLS, with this client certificate", "PEM"},
    {"key-file", 0, 0, TEXT, &settings.key_file, "That certificate's unencrypted key", "PEM"},
    {"mqtt-3", 0, 0, G_OPTION_ARG_NONE, &settings.is_version_3, "Speak MQTT 3.1.1 instead of 5"},
    {"keepalive-seconds", 0, 0, G_OPTION_ARG_INT, &settings.keepalive_seconds,
     "Each side notices the other's silence within twice this (default: 15)", "N"},
    {"silence-seconds", 0, 0, G_OPTION_ARG_INT, &silence_seconds,
     "Fail if an alarm, or without alarms a report, gets no frame for this long (default: 60)",
     "N"},
    {"spool", 0, 0, TEXT, &spool_folder,
     "Where alarm changes wait for the broker (default: in ~/.local/state/cudavision)", "FOLDER"},
    {0},
};

static const char summary[] =
    "Plays a gst-launch-1.0 pipeline, and publishes its results to an MQTT broker.\n"
    "Options come first. The pipeline follows as separate words, with no quotes round it.\n\n"
    "Topics, after PREFIX/NAME/:\n"
    "  measurements   Each measurement that reaches a visionreport\n"
    "  alarms/ALARM   The state of the visionalarm of that name, retained\n"
    "  status         Whether the camera is online, retained";

/* Leaves the pipeline's words after argv[0]. */
static gboolean parse_options(int *argc, char ***argv, GError **error) {
  g_autoptr(GOptionContext) context = g_option_context_new("PIPELINE...");
  g_option_context_set_summary(context, summary);
  g_option_context_set_strict_posix(context, TRUE);
  g_option_context_add_main_entries(context, entries, NULL);
  g_option_context_add_group(context, gst_init_get_option_group());
  if (!g_option_context_parse(context, argc, argv, error))
    return FALSE;
  if (!settings.host || !*settings.host || !camera || *argc < 2)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "It needs --host, --camera and a pipeline. See --help");
  return TRUE;
}

static gboolean check_range(const char *option, int value, int least, int most, GError **error) {
  return (value >= least && value <= most) ||
         cuv_fail(error, CUV_ERROR_SETTINGS, "--%s=%d is not from %d to %d", option, value, least,
                  most);
}

static gboolean check_readable(const char *file, GError **error) {
  return !file || access(file, R_OK) == 0 ||
         cuv_fail(error, CUV_ERROR_SETTINGS, "Cannot read '%s': %s", file, g_strerror(errno));
}

static gboolean check_names(GError **error) {
  if (!*prefix)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "--prefix is empty");
  g_auto(GStrv) levels = g_strsplit(prefix, "/", -1);
  for (char **level = levels; *level; level++)
    if (!check_topic_level("prefix's level", *level, error))
      return FALSE;
  return check_topic_level("camera's name", camera, error);
}

static gboolean check_options(GError **error) {
  if (!settings.cert_file != !settings.key_file)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "--cert-file and --key-file go together");
  return check_names(error) && check_range("port", settings.port, 1, G_MAXUINT16, error) &&
         check_range("keepalive-seconds", settings.keepalive_seconds, 5, G_MAXUINT16, error) &&
         check_range("silence-seconds", silence_seconds, 1, G_MAXINT, error) &&
         check_readable(settings.ca_file, error) && check_readable(settings.cert_file, error) &&
         check_readable(settings.key_file, error);
}

static void fill_defaults(void) {
  settings.use_tls |= settings.ca_file || settings.cert_file;
  if (settings.port == UNSET)
    settings.port = settings.use_tls ? MQTT_TLS_PORT : MQTT_PORT;
  if (!prefix)
    prefix = "cudavision";
  /* A fixed identity makes the broker drop a dead connection, and its will, before taking ours. */
  settings.client_id = g_strjoin("/", prefix, camera, NULL);
  g_autofree char *folder = g_uri_escape_string(settings.client_id, NULL, TRUE);
  if (!spool_folder)
    spool_folder = g_build_filename(g_get_user_state_dir(), "cudavision", folder, NULL);
}

static gboolean read_login(GError **error) {
  g_autofree char *text = NULL;
  if (!g_file_get_contents(login_file, &text, NULL, error))
    return FALSE;
  g_auto(GStrv) lines = g_regex_split_simple("\r?\n", text, G_REGEX_RAW, 0);
  if (g_strv_length(lines) < 2 || !*lines[0])
    return cuv_fail(error, CUV_ERROR_SETTINGS, "'%s' needs two lines: the user and the password",
                    login_file);
  settings.user = g_strdup(lines[0]);
  settings.password = *lines[1] ? g_strdup(lines[1]) : NULL;
  return TRUE;
}

static int refuse(const GError *error) {
  say("%s: %s", g_get_prgname(), error->message);
  return EXIT_USAGE;
}

/* Returns the exit status. */
static int run(int argc, char **argv) {
  g_autoptr(GError) error = NULL;
  if (!parse_options(&argc, &argv, &error))
    return refuse(error);
  fill_defaults();
  if (!check_options(&error) || (login_file && !read_login(&error)))
    return refuse(error);

  Player *player = player_new(argv + 1, &error);
  if (!player)
    return refuse(error);
  Spool *spool = spool_open(spool_folder, &error);
  if (!spool)
    return refuse(error);
  Outbox *outbox = outbox_new(prefix, camera, player_count_alarms(player), spool);
  Broker *broker = broker_start(&settings, outbox, &error);
  if (!broker)
    return refuse(error);

  gboolean went_well = player_run(player, outbox, silence_seconds);
  broker_finish(broker);
  outbox_finish(outbox);
  return went_well ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* A thread may be stuck in a driver or on the network, so nothing is cleaned up. */
int main(int argc, char **argv) {
  setlocale(LC_CTYPE, "");
  int status = run(argc, argv);
  fflush(NULL);
  _exit(status);
}
