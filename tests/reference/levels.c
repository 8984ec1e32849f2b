#include "tests/reference/levels.h"

#include "tests/reference/channel.h"

#include <math.h>

#define KNOT_TOLERANCE 0.01

typedef struct {
  int least, most;
} Bounds;

typedef struct {
  gint64 of[65536], pixels;
} Counts;

static Counts *count_samples(const Picture *in, CuvRect roi) {
  Counts *counts = g_new0(Counts, 1);
  CuvRect rect = reference_clip(in, roi);
  for (int y = rect.y; y < rect.y + rect.height; y++)
    for (int x = rect.x; x < rect.x + rect.width; x++, counts->pixels++)
      counts->of[picture_get(in, x, y)]++;
  return counts;
}

static int sample_of_rank(const Counts *counts, double rank) {
  int sample = 0;
  for (gint64 seen = counts->of[0]; seen < CLAMP(rank, 1, counts->pixels);)
    seen += counts->of[++sample];
  return sample;
}

static int find_end(const Counts *counts, double percent, gboolean is_upper, const int *old) {
  double rank = MAX(1, ceil(percent * counts->pixels / 100 - 1e-6));
  double slack = ceil((is_upper ? counts->pixels - rank : rank - 1) / 32);
  if (old && *old >= sample_of_rank(counts, rank - slack) &&
      *old <= sample_of_rank(counts, rank + slack))
    return *old;
  return sample_of_rank(counts, rank);
}

static Bounds find_window(ReferenceLevels *model, const Counts *counts, gboolean is_damped) {
  const CuvLevelsSettings *settings = &model->settings;
  model->lower_end = find_end(counts, 100 * settings->lower_saturation, FALSE,
                              is_damped ? &model->lower_end : NULL);
  model->upper_end = find_end(counts, 100 - 100 * settings->upper_saturation, TRUE,
                              is_damped ? &model->upper_end : NULL);
  Bounds window = {model->lower_end, model->upper_end};
  while (window.most - window.least < settings->min_span)
    window = (Bounds){window.least - 1, window.most + 1};
  return window;
}

static double threshold(const CuvLevelsSettings *settings, int shade) {
  return fmax(pow((shade - 0.5) / 255, settings->gamma), 0x1p-32);
}

static gint64 count_of(const Counts *counts, int sample) {
  return sample >= 0 && sample <= 65535 ? counts->of[sample] : 0;
}

/* Each step from one sample to the next holds half of the pixels at either end. Weights are in
 * those halves. */
static void weigh_bins(const CuvLevelsSettings *settings, const Counts *counts, Bounds window,
                       int width, double *weights) {
  int bins = ceil((double)(window.most - window.least) / width), occupied = 0;
  int fewest = ceil((double)settings->min_span / width);
  double sum = 0, capped = 0, tallest = 0;
  for (int sample = window.least; sample < window.most; sample++)
    weights[(sample - window.least) / width] +=
        count_of(counts, sample) + count_of(counts, sample + 1);
  for (int bin = 0; bin < bins; bin++) {
    sum += weights[bin];
    occupied += weights[bin] > 0;
  }
  for (int bin = 0; bin < bins && occupied; bin++) {
    weights[bin] = fmin(weights[bin], ceil(round(settings->plateau * 256) / 256 * sum / occupied));
    capped += weights[bin];
    tallest = fmax(tallest, weights[bin]);
  }
  double base = ceil(fmax(capped / 3 / bins, (tallest * fewest - capped) / (bins - fewest)));
  for (int bin = 0; bin < bins; bin++)
    weights[bin] = occupied && bins > fewest ? weights[bin] + base : 0;
}

static void move_knots(ReferenceLevels *model, const Counts *counts, Bounds window, double share) {
  int width = ceil((window.most - window.least) / 4096.0);
  double weights[4096] = {0}, whole = 0, before = 0;
  weigh_bins(&model->settings, counts, window, width, weights);
  for (int bin = 0; bin < 4096; bin++)
    whole += weights[bin];
  for (int shade = 1, bin = 0; shade < 256; shade++) {
    double along = threshold(&model->settings, shade), wanted = along * whole * (1 - 1e-12);
    while (before + weights[bin] < wanted)
      before += weights[bin++];
    double knot = window.least + (whole > 0 ? (bin + (wanted - before) / weights[bin]) * width
                                            : along * (window.most - window.least));
    model->knots[shade] += (fmin(knot, window.most) - model->knots[shade]) * share;
  }
}

void reference_levels_advance(ReferenceLevels *model, const CuvLevelsSettings *settings,
                              const Picture *in, double elapsed_seconds) {
  CuvLevelsSettings old = model->settings;
  Bounds window = {settings->lower,
                   MIN(settings->upper, in->image.format == CUV_FORMAT_GRAY8 ? 255 : 65535)};
  gboolean same_window = settings->automatic ? old.automatic
                                             : !old.automatic && window.least == model->lower &&
                                                   window.most == model->upper;
  gboolean same_curve = old.mapping == settings->mapping && old.plateau == settings->plateau &&
                        old.gamma == settings->gamma;
  double share = same_window && settings->damping_seconds > 0
                     ? 1 - exp(-elapsed_seconds / settings->damping_seconds)
                     : 1;
  g_autofree Counts *counts = count_samples(in, settings->roi);
  model->settings = *settings;
  if (settings->automatic)
    window = find_window(model, counts, share <= 1 - 0x1p-24);
  model->lower = window.least - (window.least - model->lower) * (1 - share);
  model->upper = window.most - (window.most - model->upper) * (1 - share);
  if (settings->mapping == CUV_MAPPING_PLATEAU)
    move_knots(model, counts, window, same_curve ? share : 1);
}

static int shade_at(const ReferenceLevels *model, const ShownLevels *shown, double level) {
  double along = CLAMP((level - shown->lower) / (shown->upper - shown->lower), 0, 1);
  if (model->settings.mapping == CUV_MAPPING_LINEAR)
    return floor(255 * pow(along, 1 / model->settings.gamma) + 0.5);
  int shade = 0;
  while (shade < 255 && model->knots[shade + 1] <= level)
    shade++;
  return shade;
}

static Bounds shades_at(const ReferenceLevels *model, const ShownLevels *shown, double level) {
  if (level <= shown->lower || level >= shown->upper)
    return level <= shown->lower ? (Bounds){0, 0} : (Bounds){255, 255};
  if (model->settings.mapping == CUV_MAPPING_LINEAR && model->settings.gamma == 1) {
    int shade = floor(255 * (level - shown->lower) / (shown->upper - shown->lower) + 0.5);
    return (Bounds){shade, shade};
  }
  return (Bounds){shade_at(model, shown, level - KNOT_TOLERANCE),
                  level + KNOT_TOLERANCE >= shown->upper
                      ? 255
                      : shade_at(model, shown, level + KNOT_TOLERANCE)};
}

/* `letter` is one of RGBA or YUV. */
static double component(CuvColor color, char letter, const CuvEncoding *encoding) {
  double kr = encoding->red_weight, kb = encoding->blue_weight;
  double luma = kr * color.red + (1 - kr - kb) * color.green + kb * color.blue;
  double chroma_range = encoding->is_limited ? 224 : 255;
  if (letter == 'A')
    return 255;
  if (letter == 'U')
    return fmin(255, 128 + chroma_range / 255 * (color.blue - luma) / (2 - 2 * kb));
  if (letter == 'V')
    return fmin(255, 128 + chroma_range / 255 * (color.red - luma) / (2 - 2 * kr));
  double level = letter == 'R'   ? color.red
                 : letter == 'G' ? color.green
                 : letter == 'B' ? color.blue
                                 : luma;
  return encoding->is_limited ? 16 + 219 * level / 255 : level;
}

/* What a component may be for each sample. A table keeps large frames quick. */
static Bounds *tabulate(const ReferenceLevels *model, const ShownLevels *shown,
                        const Counts *counts, char letter) {
  Bounds *table = g_new(Bounds, 65536);
  for (int sample = 0; sample < 65536; sample++) {
    if (!counts->of[sample])
      continue;
    Bounds shades = shades_at(model, shown, sample), *bytes = &table[sample];
    *bytes = (Bounds){255, 0};
    for (int shade = shades.least; shade <= shades.most; shade++) {
      double value = component(shown->palette[shade], letter, &shown->encoding);
      bytes->least = MIN(bytes->least, (int)floor(value + 0.5 - 1e-9));
      bytes->most = MAX(bytes->most, (int)floor(value + 0.5 + 1e-9));
    }
  }
  return table;
}

static Bounds mean_of_square(const Bounds *table, const Picture *in, int x, int y) {
  Bounds sum = {2, 2};
  for (int i = 0; i < 4; i++) {
    Bounds one = table[picture_get(in, MIN(2 * x + i % 2, in->image.width - 1),
                                   MIN(2 * y + i / 2, in->image.height - 1))];
    sum = (Bounds){sum.least + one.least, sum.most + one.most};
  }
  return (Bounds){sum.least / 4, sum.most / 4};
}

static void check_bytes(const Bounds *table, const Picture *in, const Picture *out, int plane,
                        int byte) {
  for (int y = 0; y < out->image.planes[plane].height; y++) {
    for (int x = 0; x < out->image.planes[plane].width; x++) {
      Bounds allowed = plane ? mean_of_square(table, in, x, y) : table[picture_get(in, x, y)];
      int actual = picture_pixel(out, plane, x, y)[byte];
      if (actual < allowed.least || actual > allowed.most)
        g_error("Byte %d at (%d, %d) in plane %d of %dx%d %s is %d, not %d to %d", byte, x, y,
                plane, out->image.width, out->image.height,
                cuv_format_info(out->image.format)->name, actual, allowed.least, allowed.most);
    }
  }
}

void reference_levels_check(const ReferenceLevels *model, const Picture *in,
                            const ShownLevels *shown) {
  gboolean is_whole = model->lower == floor(model->lower) && model->upper == floor(model->upper);
  double tolerance = is_whole ? 1e-9 : KNOT_TOLERANCE + (model->upper - model->lower) / 65536;
  g_assert_cmpfloat_with_epsilon(shown->lower, model->lower, tolerance);
  g_assert_cmpfloat_with_epsilon(shown->upper, model->upper, tolerance);

  Counts *counts = count_samples(in, (CuvRect){0});
  CuvFormat format = shown->out->image.format;
  const char *letters = format == CUV_FORMAT_NV12    ? "YUV"
                        : format == CUV_FORMAT_GRAY8 ? "G"
                                                     : cuv_format_info(format)->name;
  for (int i = 0; letters[i]; i++) {
    g_autofree Bounds *table = tabulate(model, shown, counts, letters[i]);
    int plane = format == CUV_FORMAT_NV12 && i > 0;
    check_bytes(table, in, shown->out, plane, i - plane);
  }
  g_free(counts);
}

void reference_levels_check_legend(const ReferenceLevels *model, const ShownLevels *shown,
                                   const guint8 *shades) {
  for (int step = 0; step < 256; step++) {
    Bounds allowed =
        shades_at(model, shown, shown->lower + (shown->upper - shown->lower) * step / 255);
    g_assert_cmpint(shades[step], >=, allowed.least);
    g_assert_cmpint(shades[step], <=, allowed.most);
  }
}
