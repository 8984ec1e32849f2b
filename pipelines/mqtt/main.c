/* cudavision-mqtt plays a pipeline, and publishes its results to an MQTT broker.
 *
 *   cudavision-mqtt --host localhost --camera oven visiontestsrc is-live=true \
 *       ! cudalabel threshold=9000 ! visionalarm name=hot above=10000 ! visionreport ! fakesink
 *
 * docs/monitoring.md defines the topics. */
#include "pipelines/mqtt/broker.h"
#include "pipelines/mqtt/player.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#define EXIT_USAGE 2

static BrokerSettings settings = {.keepalive_seconds = 15};
static char *camera, *prefix, *login_file, *spool_folder;
static int silence_seconds = 60;

/* Names are taken as bytes, which is UTF-8 whatever the locale. */
#define TEXT G_OPTION_ARG_FILENAME

static const GOptionEntry entries[] = {
    {"host", 0, 0, TEXT, &settings.host, "The broker. Required", "HOST"},
    {"port", 0, 0, G_OPTION_ARG_INT, &settings.port, "Its port: 1883, or 8883 with TLS", "PORT"},
    {"camera", 0, 0, TEXT, &camera, "This camera's name, unique on the broker. Required", "NAME"},
    {"prefix", 0, 0, TEXT, &prefix, "Topics start with PREFIX/NAME; cudavision", "PREFIX"},
    {"login", 0, 0, TEXT, &login_file, "A file of two lines: the user and the password", "FILE"},
    {"tls", 0, 0, G_OPTION_ARG_NONE, &settings.use_tls,
     "Use TLS, trusting the system's authorities"},
    {"ca-file", 0, 0, TEXT, &settings.ca_file, "Use TLS, trusting only these authorities", "PEM"},
    {"cert-file", 0, 0, TEXT, &settings.cert_file, "Use TLS, with this client certificate", "PEM"},
    {"key-file", 0, 0, TEXT, &settings.key_file, "That certificate's unencrypted key", "PEM"},
    {"mqtt-3", 0, 0, G_OPTION_ARG_NONE, &settings.is_version_3, "Speak MQTT 3.1.1 instead of 5"},
    {"keepalive-seconds", 0, 0, G_OPTION_ARG_INT, &settings.keepalive_seconds,
     "Each side notices the other's silence within twice this; 15", "N"},
    {"silence-seconds", 0, 0, G_OPTION_ARG_INT, &silence_seconds,
     "Fail if an alarm gets no frame for this long; 60", "N"},
    {"spool", 0, 0, TEXT, &spool_folder,
     "Where alarm changes wait for the broker; one in ~/.local/state/cudavision", "FOLDER"},
    {0},
};

/* Leaves the pipeline's words after argv[0]. */
static gboolean parse_options(int *argc, char ***argv, GError **error) {
  g_autoptr(GOptionContext) context = g_option_context_new("PIPELINE...");
  g_option_context_set_summary(
      context, "Plays a gst-launch-1.0 pipeline, and publishes the lines of its visionreports and "
               "the states of\nits visionalarms to an MQTT broker.");
  g_option_context_set_strict_posix(context, TRUE);
  g_option_context_add_main_entries(context, entries, NULL);
  g_option_context_add_group(context, gst_init_get_option_group());
  if (!g_option_context_parse(context, argc, argv, error))
    return FALSE;
  if (!settings.host || !*settings.host || !camera || *argc < 2)
    return fail(error, "It needs --host, --camera and a pipeline. See --help");
  return TRUE;
}

static gboolean check_range(const char *option, int value, int least, int most, GError **error) {
  return (value >= least && value <= most) ||
         fail(error, "--%s=%d is not from %d to %d", option, value, least, most);
}

static gboolean check_readable(const char *file, GError **error) {
  return !file || access(file, R_OK) == 0 ||
         fail(error, "Cannot read '%s': %s", file, g_strerror(errno));
}

static gboolean check_names(GError **error) {
  g_auto(GStrv) levels = g_strsplit(prefix, "/", -1);
  for (char **level = levels; *level; level++)
    if (!check_topic_level("prefix's level", *level, error))
      return FALSE;
  return (*prefix || fail(error, "--prefix is empty")) &&
         check_topic_level("camera's name", camera, error);
}

static gboolean check_options(GError **error) {
  if (!settings.cert_file != !settings.key_file)
    return fail(error, "--cert-file and --key-file go together");
  return check_names(error) && check_range("port", settings.port, 1, G_MAXUINT16, error) &&
         check_range("keepalive-seconds", settings.keepalive_seconds, 5, G_MAXUINT16, error) &&
         check_range("silence-seconds", silence_seconds, 1, G_MAXINT, error) &&
         check_readable(settings.ca_file, error) && check_readable(settings.cert_file, error) &&
         check_readable(settings.key_file, error);
}

static void fill_defaults(void) {
  prefix = prefix ? prefix : "cudavision";
  settings.use_tls |= settings.ca_file || settings.cert_file;
  settings.port = settings.port ? settings.port : settings.use_tls ? 8883 : 1883;
  /* A fixed identity makes the broker drop a dead connection, and its will, before it takes ours.
   */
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
    return fail(error, "'%s' needs two lines: the user and the password", login_file);
  settings.user = g_strdup(lines[0]);
  settings.password = *lines[1] ? g_strdup(lines[1]) : NULL;
  return TRUE;
}

static int refuse(const GError *error) {
  say("%s: %s", g_get_prgname(), error->message);
  return EXIT_USAGE;
}

int main(int argc, char **argv) {
  g_autoptr(GError) error = NULL;
  setlocale(LC_CTYPE, "");
  if (!parse_options(&argc, &argv, &error))
    return refuse(error);
  fill_defaults();
  if (!check_options(&error) || (login_file && !read_login(&error)))
    return refuse(error);

  guint alarms = 0;
  GstElement *pipeline = player_parse(argv + 1, &alarms, &error);
  Spool *spool = pipeline ? spool_open(spool_folder, &error) : NULL;
  Outbox *outbox = spool ? outbox_new(prefix, camera, alarms, spool) : NULL;
  Broker *broker = outbox ? broker_start(&settings, outbox, &error) : NULL;
  if (!broker)
    return refuse(error);

  gboolean went_well = player_run(pipeline, outbox, silence_seconds);
  broker_finish(broker);
  outbox_finish(outbox);
  fflush(NULL);
  _exit(went_well ? EXIT_SUCCESS : EXIT_FAILURE);
}
