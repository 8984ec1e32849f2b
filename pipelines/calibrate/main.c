/* cudavision-calibrate makes cudacorrect's files from recordings of still, even scenes.
 *
 *   cudavision-calibrate --dark dark.png --flat flat.png --defects sensor.csv cold.mkv warm.mkv
 */
#include "ops/defect-list.h"
#include "ops/file.h"
#include "ops/image-file.h"
#include "ops/memory.h"
#include "pipelines/calibrate/recording.h"
#include "pipelines/calibrate/survey.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <gst/gst.h>
#include <locale.h>

enum {
  EXIT_USAGE = 2,
  MOST_PERCENT_DEFECTIVE = 5,
};

typedef struct {
  char *dark, *flat, *defects;
  char **sources; /* One or two. */
  RecordingOptions recording;
  SurveyLimits limits;
  gboolean force;
} Request;

static gboolean parse_arguments(Request *request, int argc, char **argv, GError **error) {
  const GOptionEntry entries[] = {
      {"dark", 0, 0, G_OPTION_ARG_FILENAME, &request->dark,
       "Write the dark frame, the first source's average, to this PNG or TIFF", "FILE"},
      {"flat", 0, 0, G_OPTION_ARG_FILENAME, &request->flat,
       "Write the flat field, the last source's average, to this PNG or TIFF", "FILE"},
      {"defects", 0, 0, G_OPTION_ARG_FILENAME, &request->defects,
       "Write the list of defective pixels here. It takes at least 10 frames", "FILE"},
      {"frames", 0, 0, G_OPTION_ARG_INT, &request->recording.n_frames,
       "Average this many frames (default: all of a file, or 100 from a pipeline)", "N"},
      {"noise-factor", 0, 0, G_OPTION_ARG_DOUBLE, &request->limits.noise_factor,
       "A pixel with this many times the usual noise is defective (default: 4)", "FACTOR"},
      {"sigmas", 0, 0, G_OPTION_ARG_DOUBLE, &request->limits.sigmas,
       "A pixel this many deviations from its neighbours is defective (default: 8)", "FACTOR"},
      {"8-bit", 0, 0, G_OPTION_ARG_NONE, &request->recording.allows_8_bits, "Accept GRAY8 frames"},
      {"force", 0, 0, G_OPTION_ARG_NONE, &request->force,
       "Write the files even if the scene seems to move, or over 5% of pixels seem defective"},
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->sources},
      {0},
  };
  g_autoptr(GOptionContext) context = g_option_context_new("SOURCE [BRIGHTER-SOURCE]");
  g_option_context_set_summary(
      context, "Makes cudacorrect's files from recordings of still, even scenes.\n"
               "A source is a video file, or the start of a GStreamer pipeline in quotes.\n"
               "Give at least one of --dark, --flat and --defects.");
  g_option_context_add_main_entries(context, entries, NULL);
  g_option_context_add_group(context, gst_init_get_option_group());
  return g_option_context_parse(context, &argc, &argv, error);
}

static const char *usage_fault(const Request *request) {
  if (!request->sources || g_strv_length(request->sources) > 2)
    return "Give one or two sources, with quotes round a pipeline";
  if (!request->dark && !request->flat && !request->defects)
    return "Give --dark, --flat or --defects";
  if (request->dark && request->flat && !request->sources[1])
    return "--dark and --flat need a source each";
  if (request->recording.n_frames < 0 || request->recording.n_frames > CUV_MAX_AVERAGED_FRAMES)
    return "--frames goes from 1 to " G_STRINGIFY(CUV_MAX_AVERAGED_FRAMES);
  if (!(request->limits.noise_factor > 1 && request->limits.sigmas > 1))
    return "--noise-factor and --sigmas must be above 1";
  return NULL;
}

/* Either may be NULL. */
static gboolean is_same_file(const char *a, const char *b) {
  if (!a || !b)
    return FALSE;
  g_autofree char *first = g_canonicalize_filename(a, NULL);
  g_autofree char *second = g_canonicalize_filename(b, NULL);
  return g_str_equal(first, second);
}

static gboolean check_outputs(const Request *request, GError **error) {
  const char *files[] = {request->dark, request->flat, request->defects, request->sources[0],
                         request->sources[1]};
  const gsize n_outputs = 3;
  for (gsize output = 0; output < n_outputs; output++)
    for (gsize other = output + 1; other < G_N_ELEMENTS(files); other++)
      if (is_same_file(files[output], files[other]))
        return cuv_file_fail(error, files[output], "named twice, so it would be overwritten");
  return (!request->dark || cuv_image_file_check_writable(request->dark, error)) &&
         (!request->flat || cuv_image_file_check_writable(request->flat, error)) &&
         (!request->defects || cuv_file_check_writable(request->defects, error));
}

static CuvAverage *average_source(const Request *request, const char *source, GError **error) {
  g_autoptr(CuvAverage) average = recording_average(source, &request->recording, error);
  if (!average)
    return NULL;
  if (request->defects && average->n_frames < SURVEY_LEAST_FRAMES) {
    cuv_file_fail(error, source, "finding defects takes at least %d frames, not %u",
                  SURVEY_LEAST_FRAMES, average->n_frames);
    return NULL;
  }
  g_print("%s: averaged %u frames of %dx%d\n", source, average->n_frames, average->shape.width,
          average->shape.height);
  return g_steal_pointer(&average);
}

static gboolean check_alike(const CuvImage *a, const CuvImage *b, GError **error) {
  return (a->width == b->width && a->height == b->height && a->format == b->format) ||
         cuv_fail(error, CUV_ERROR_FRAME, "The sources differ: %dx%d of %d bits, and %dx%d of %d",
                  a->width, a->height, 8 * a->planes[0].pixel_bytes, b->width, b->height,
                  8 * b->planes[0].pixel_bytes);
}

/* Files made from a bad scene would erase real hot spots from every later frame. */
static gboolean check_believable(const Survey *survey, GError **error) {
  CuvPixel where;
  if (survey_find_motion(survey, &where))
    return cuv_fail(error, CUV_ERROR_FRAME,
                    "Something moves or flickers near x=%d, y=%d. Record a still scene, or give "
                    "--force",
                    where.x, where.y);
  double percent = 100 - 100.0 * survey_count(survey, FAULT_NONE) / survey->width / survey->height;
  return percent <= MOST_PERCENT_DEFECTIVE ||
         cuv_fail(error, CUV_ERROR_FRAME,
                  "%.1f%% of the pixels seem defective. Record even scenes that neither clip nor "
                  "saturate, and name the darker first; or give --force",
                  percent);
}

static gboolean write_average(const char *path, const CuvAverage *average, GError **error) {
  g_autofree CuvImage *image = cuv_average_image(average, error);
  return image && cuv_image_file_write(path, image, error);
}

static gboolean write_defects(const char *path, const Survey *survey, GError **error) {
  g_autoptr(GString) text = g_string_new("x,y\n");
  const guint8 *fault = survey->faults;
  for (int y = 0; y < survey->height && text->len <= CUV_MAX_DEFECT_LIST_BYTES; y++)
    for (int x = 0; x < survey->width; x++)
      if (*fault++ != FAULT_NONE)
        g_string_append_printf(text, "%d,%d\n", x, y);
  if (text->len > CUV_MAX_DEFECT_LIST_BYTES)
    return cuv_file_fail(error, path, "the list would be too long for cudacorrect to read");
  return cuv_file_write(path, text->str, text->len, error);
}

/* A hidden file beside `path`, with the same ending; or NULL for none. */
static char *draft_of(const char *path) {
  if (!path)
    return NULL;
  g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
  return g_strconcat(folder, "/.new-", name, NULL);
}

/* A full disk must not leave a new dark frame beside an old flat field, so no file is replaced
 * until all are written. */
static gboolean write_files(const Request *request, const Survey *survey, const CuvAverage *dark,
                            const CuvAverage *flat, GError **error) {
  const char *paths[] = {request->defects, request->dark, request->flat};
  char *drafts[] = {draft_of(paths[0]), draft_of(paths[1]), draft_of(paths[2])};
  gboolean is_good = (!drafts[0] || write_defects(drafts[0], survey, error)) &&
                     (!drafts[1] || write_average(drafts[1], dark, error)) &&
                     (!drafts[2] || write_average(drafts[2], flat, error));
  for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
    if (drafts[i] && is_good && g_rename(drafts[i], paths[i]) != 0)
      is_good = cuv_file_fail(error, paths[i], "%s", g_strerror(errno));
    if (drafts[i] && !is_good)
      g_unlink(drafts[i]);
    g_free(drafts[i]);
  }
  return is_good;
}

/* `second` is NULL if there is one source. */
static gboolean survey_and_write(const Request *request, const CuvAverage *first,
                                 const CuvAverage *second, GError **error) {
  if (!cuv_check_room(SURVEY_BYTES_A_PIXEL * cuv_plane_pixels(first->shape.planes),
                      "the search for defects", error))
    return FALSE;
  const CuvAverage *last = second ? second : first;
  gboolean has_enough_frames = MIN(first->n_frames, last->n_frames) >= SURVEY_LEAST_FRAMES;
  g_auto(Survey) survey = survey_new(first->shape.width, first->shape.height);
  survey_search(&survey, first, second, has_enough_frames ? &request->limits : NULL);
  if (!request->force && !check_believable(&survey, error))
    return FALSE;
  if (!write_files(request, &survey, first, last, error))
    return FALSE;
  if (request->defects)
    g_print("%s: %zu stuck, %zu noisy, %zu dead and %zu outlying pixels\n", request->defects,
            survey_count(&survey, FAULT_STUCK), survey_count(&survey, FAULT_NOISY),
            survey_count(&survey, FAULT_DEAD), survey_count(&survey, FAULT_OUTLYING));
  return TRUE;
}

static gboolean calibrate(const Request *request, GError **error) {
  if (!check_outputs(request, error))
    return FALSE;
  g_autoptr(CuvAverage) first = average_source(request, request->sources[0], error);
  if (!first)
    return FALSE;
  if (!request->sources[1])
    return survey_and_write(request, first, NULL, error);
  g_autoptr(CuvAverage) second = average_source(request, request->sources[1], error);
  return second && check_alike(&first->shape, &second->shape, error) &&
         survey_and_write(request, first, second, error);
}

static int refuse_usage(const char *fault) {
  g_printerr("%s. See %s --help\n", fault, g_get_prgname());
  return EXIT_USAGE;
}

int main(int argc, char **argv) {
  setlocale(LC_CTYPE, "");
  static Request request = {.limits = {.noise_factor = 4, .sigmas = 8}};
  g_autoptr(GError) error = NULL;
  if (!parse_arguments(&request, argc, argv, &error))
    return refuse_usage(error->message);
  const char *fault = usage_fault(&request);
  if (fault)
    return refuse_usage(fault);
  if (calibrate(&request, &error))
    return EXIT_SUCCESS;
  g_printerr("%s\n", error->message);
  return EXIT_FAILURE;
}
