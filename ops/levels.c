#include "ops/levels.h"

#include "ops/histogram.h"

#include <math.h>

enum {
  /* An end gives way once it is wrong by this fraction of the pixels that it leaves out. */
  SLACK_DIVISOR = 32,
  LONGEST_JOINED_ROW = 1 << 30,
};

/* The host's side of a worker's history. It is all zero before the first frame. */
typedef struct {
  CuvLevelsChoice choice; /* The last frame's, whose tables may serve again. */
  double gamma;           /* Of the choice's thresholds. */
  /* What its pixels were made for, once it has any. */
  gboolean has_pixels;
  CuvPalette palette;
  CuvFormat format;
  CuvEncoding encoding;
} History;

static gboolean check_formats(const CuvLevelsSettings *settings, const CuvLevelsFrame *frame,
                              GError **error) {
  CuvFormat in = frame->in->format, out = frame->out->format;
  if (in != CUV_FORMAT_GRAY8 && in != CUV_FORMAT_GRAY16_LE && in != CUV_FORMAT_GRAY16_BE)
    return cuv_fail(error, CUV_ERROR_FRAME, "Levels are set on grey, not on %s",
                    cuv_format_info(in)->name);
  if (out != CUV_FORMAT_GRAY8 && out != CUV_FORMAT_RGBA && out != CUV_FORMAT_BGRA &&
      out != CUV_FORMAT_NV12)
    return cuv_fail(error, CUV_ERROR_FRAME, "Levels cannot be shown in %s",
                    cuv_format_info(out)->name);
  if (out == CUV_FORMAT_GRAY8 && !cuv_palette_is_gray(settings->palette))
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "palette=%s needs RGBA, BGRx or NV12, but the output is GRAY8",
                    cuv_palette_name(settings->palette));
  return TRUE;
}

static int clipped_upper(const CuvLevelsSettings *settings, const CuvImage *in) {
  return MIN(settings->upper, (int)cuv_top_sample(in, 0));
}

static gboolean check_window(const CuvLevelsSettings *settings, const CuvImage *in,
                             GError **error) {
  if (settings->automatic && settings->lower_saturation + settings->upper_saturation >= 1)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "lower-saturation=%g and upper-saturation=%g leave no pixel in the window",
                    settings->lower_saturation, settings->upper_saturation);
  if (settings->automatic || settings->lower < clipped_upper(settings, in))
    return TRUE;
  if (settings->lower < settings->upper)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "lower-input-level=%d is not below %s's top of %d",
                    settings->lower, cuv_format_info(in->format)->name,
                    clipped_upper(settings, in));
  return cuv_fail(error, CUV_ERROR_SETTINGS,
                  "lower-input-level=%d is not below upper-input-level=%d", settings->lower,
                  settings->upper);
}

static uint32_t encode_level(double level, const CuvEncoding *encoding) {
  return lround(encoding->is_limited ? 16 + level * 219 / 255 : level);
}

/* As the bytes U, Y and V. */
static uint32_t encode_yuv(CuvColor color, const CuvEncoding *encoding) {
  double red = encoding->red_weight, blue = encoding->blue_weight;
  double luma = color.green + red * (color.red - color.green) + blue * (color.blue - color.green);
  double chroma_scale = (encoding->is_limited ? 224 / 255.0 : 1) / 2;
  uint32_t u = MIN(lround(128 + chroma_scale * (color.blue - luma) / (1 - blue)), 255);
  uint32_t v = MIN(lround(128 + chroma_scale * (color.red - luma) / (1 - red)), 255);
  return u | encode_level(luma, encoding) << 8 | v << 16;
}

static uint32_t encode(CuvColor color, CuvFormat format, const CuvEncoding *encoding) {
  const CuvFormatInfo *info = cuv_format_info(format);
  if (format == CUV_FORMAT_NV12)
    return encode_yuv(color, encoding);
  if (!info->is_rgb)
    return encode_level(color.green, encoding);
  return encode_level(color.red, encoding) << 8 * info->red |
         encode_level(color.green, encoding) << 8 * info->green |
         encode_level(color.blue, encoding) << 8 * info->blue | 0xff000000U;
}

static gboolean is_same_encoding(const CuvEncoding *a, const CuvEncoding *b) {
  return a->red_weight == b->red_weight && a->blue_weight == b->blue_weight &&
         a->is_limited == b->is_limited;
}

static void update_pixels(History *history, CuvPalette palette, const CuvLevelsFrame *frame) {
  if (history->has_pixels && history->palette == palette && history->format == frame->out->format &&
      is_same_encoding(&history->encoding, &frame->encoding))
    return;
  history->has_pixels = TRUE;
  history->palette = palette;
  history->format = frame->out->format;
  history->encoding = frame->encoding;
  const CuvColor *colors = cuv_palette_colors(palette);
  for (int shade = 0; shade < CUV_SHADES; shade++)
    history->choice.pixels[shade] = encode(colors[shade], history->format, &history->encoding);
}

/* They are rounded down, so that halves round up. */
static void update_thresholds(History *history, double gamma) {
  if (history->gamma == gamma)
    return;
  history->gamma = gamma;
  for (int shade = 1; shade < CUV_SHADES; shade++)
    history->choice.thresholds[shade] = fmax(1, 0x1p32 * pow((shade - 0.5) / 255, gamma));
}

static int32_t damped_step(double elapsed_seconds, double damping_seconds) {
  return damping_seconds > 0 ? ceil(-expm1(-elapsed_seconds / damping_seconds) * CUV_WHOLE_WAY)
                             : CUV_WHOLE_WAY;
}

static gboolean is_same_window(const CuvLevelsChoice *last, gboolean automatic, CuvWindow fixed) {
  if (automatic)
    return last->is_automatic;
  return !last->is_automatic && fixed.lower == last->fixed.lower &&
         fixed.upper == last->fixed.upper;
}

/* Only a change in the scene is damped. A new kind of window or curve shows at once. */
static void update_choice(History *history, const CuvLevelsSettings *settings,
                          const CuvLevelsFrame *frame) {
  CuvLevelsChoice *choice = &history->choice;
  CuvWindow fixed = {settings->lower * CUV_ONE_COUNT,
                     clipped_upper(settings, frame->in) * CUV_ONE_COUNT};
  uint32_t plateau =
      settings->mapping == CUV_MAPPING_PLATEAU ? lround(settings->plateau * CUV_PLATEAU_ONE) : 0;
  gboolean same_window = is_same_window(choice, settings->automatic, fixed);
  gboolean same_curve = plateau == choice->plateau && settings->gamma == history->gamma;
  int32_t step = damped_step(frame->elapsed_seconds, settings->damping_seconds);
  choice->window_step = same_window ? step : CUV_WHOLE_WAY;
  choice->curve_step = same_window && same_curve ? step : CUV_WHOLE_WAY;
  choice->is_automatic = settings->automatic;
  choice->is_curved = plateau || settings->gamma != 1;
  choice->fixed = fixed;
  choice->min_span = settings->min_span;
  choice->plateau = plateau;
  choice->legend = frame->legend;
  update_pixels(history, settings->palette, frame);
  update_thresholds(history, settings->gamma);
}

static void set_ranks(uint32_t *ranks, uint32_t rank, uint32_t left_out, uint32_t pixels) {
  int64_t slack = cuv_divide_up(left_out, SLACK_DIVISOR);
  ranks[CUV_RANK_LEAST] = MAX(rank - slack, 1);
  ranks[CUV_RANK_AIM] = rank;
  ranks[CUV_RANK_MOST] = MIN(rank + slack, pixels);
}

static gboolean queue_tally(CuvWorker *worker, const CuvLevelsSettings *settings,
                            const CuvSamples *samples, CuvLevelsChoice *choice, GError **error) {
  uint32_t pixels = samples->pixels, ranks[2 * CUV_END_RANKS];
  uint32_t lower = cuv_percentile_rank(100 * settings->lower_saturation, pixels);
  uint32_t upper = cuv_percentile_rank(100 - 100 * settings->upper_saturation, pixels);
  set_ranks(ranks, lower, lower - 1, pixels);
  set_ranks(ranks + CUV_END_RANKS, upper, pixels - upper, pixels);
  return cuv_histogram_tally(worker, &samples->plane, ranks, G_N_ELEMENTS(ranks),
                             choice->plateau != 0, &choice->tally, error);
}

static void join_rows(CuvPlane *plane) {
  plane->width *= plane->height;
  plane->stride *= plane->height;
  plane->height = 1;
}

static CuvLevelsPlanes find_planes(const CuvLevelsFrame *frame) {
  CuvLevelsPlanes planes = {frame->in->planes[0], frame->out->planes[0]};
  if (frame->out->format == CUV_FORMAT_NV12) {
    planes.chroma = frame->out->planes[1];
  } else if (cuv_plane_is_tight(&planes.in) && cuv_plane_is_tight(&planes.out) &&
             cuv_plane_pixels(&planes.in) <= LONGEST_JOINED_ROW) {
    join_rows(&planes.in);
    join_rows(&planes.out);
  }
  return planes;
}

gboolean cuv_levels(CuvWorker *worker, const CuvLevelsSettings *settings,
                    const CuvLevelsFrame *frame, GError **error) {
  CuvSamples samples;
  if (!check_formats(settings, frame, error) || !check_window(settings, frame->in, error) ||
      !cuv_channel_select(worker, &(CuvSelection){.roi = settings->roi}, frame->in, &samples,
                          error))
    return FALSE;
  History *history =
      cuv_worker_scratch(worker, "levels.history", CUV_SIDE_HOST, sizeof *history, error);
  if (!history)
    return FALSE;
  CuvLevelsState *state =
      cuv_worker_scratch(worker, "levels.state", CUV_SIDE_DEVICE, sizeof *state, error);
  if (!state)
    return FALSE;

  update_choice(history, settings, frame);
  CuvLevelsChoice *choice = &history->choice;
  if (cuv_needs_tally(choice) && !queue_tally(worker, settings, &samples, choice, error))
    return FALSE;
  CuvLevelsPlanes planes = find_planes(frame);
  return worker->device->operations->levels->show(worker, choice, &planes, state, error);
}
