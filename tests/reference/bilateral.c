#include "tests/reference/bilateral.h"

#include "tests/reference/channel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How far past a half a sample may lie from its mean. The contract allows 0.5 at the least. */
#define SLACK_8_BITS 0.05
#define SLACK_16_BITS 0.3

/* Samples that share their weights: grey or luma, the three colours, or the chroma pair. */
typedef struct {
  int width, height, channels;
  int *samples;
} Layer;

typedef struct {
  int radius;
  double sigma_space, sigma_color;
} Window;

/* Samples that are not their mean rounded. */
typedef struct {
  int64_t checked, above, below;
} Tally;

static const char *format_name(const Picture *picture) {
  return cuv_format_info(picture->image.format)->name;
}

static gboolean is_rgb(const Picture *picture) {
  return picture->image.planes[0].pixel_bytes >= 3;
}

static int read_sample(const Picture *picture, gboolean chroma, int channel, int x, int y) {
  if (!chroma)
    return reference_sample(picture, CUV_CHANNEL_RED + channel, x, y);
  if (picture->image.format == CUV_FORMAT_NV12)
    return picture_pixel(picture, 1, x, y)[channel];
  return *picture_pixel(picture, 1 + channel, x, y);
}

static int *layer_pixel(const Layer *layer, int x, int y) {
  x = CLAMP(x, 0, layer->width - 1);
  y = CLAMP(y, 0, layer->height - 1);
  return &layer->samples[((gsize)y * layer->width + x) * layer->channels];
}

static Layer read_layer(const Picture *picture, gboolean chroma) {
  const CuvPlane *plane = &picture->image.planes[chroma ? 1 : 0];
  Layer layer = {plane->width, plane->height, chroma ? 2 : is_rgb(picture) ? 3 : 1};
  gsize n_samples = (gsize)layer.width * layer.height * layer.channels;
  layer.samples = g_new0(int, n_samples);
  for (int y = 0; y < layer.height; y++)
    for (int x = 0; x < layer.width; x++)
      for (int c = 0; c < layer.channels; c++)
        layer_pixel(&layer, x, y)[c] = read_sample(picture, chroma, c, x, y);
  return layer;
}

int reference_bilateral_noise(const Picture *in) {
  int64_t *counts = g_new0(int64_t, 65536);
  int64_t total = 0;
  for (int y = 0; y < in->image.height; y += 8) {
    for (int x = 1; x < in->image.width; x++, total++)
      counts[abs(reference_sample(in, CUV_CHANNEL_GREEN, x, y) -
                 reference_sample(in, CUV_CHANNEL_GREEN, x - 1, y))]++;
  }
  int median = 0;
  for (int64_t reached = counts[0]; 2 * reached < total;)
    reached += counts[++median];
  g_free(counts);
  return median;
}

double reference_bilateral_sigma_color(const Picture *in) {
  int median = reference_bilateral_noise(in);
  return MAX(2 * median, 1) * (is_rgb(in) ? sqrt(3) : 1);
}

static void weighted_mean(const Layer *layer, const Window *window, int x, int y, double *mean) {
  const int *centre = layer_pixel(layer, x, y);
  double total = 0, sums[3] = {0};
  for (int dy = -window->radius; dy <= window->radius; dy++) {
    for (int dx = -window->radius; dx <= window->radius; dx++) {
      const int *other = layer_pixel(layer, x + dx, y + dy);
      double difference = 0, distance = dx * dx + dy * dy; /* Both squared. */
      for (int c = 0; c < layer->channels; c++)
        difference += (double)(other[c] - centre[c]) * (other[c] - centre[c]);
      /* Dividing twice, since the square of a sigma may be out of range. */
      double weight = exp(-distance / window->sigma_space / window->sigma_space / 2 -
                          difference / window->sigma_color / window->sigma_color / 2);
      total += weight;
      for (int c = 0; c < layer->channels; c++)
        sums[c] += weight * other[c];
    }
  }
  for (int c = 0; c < layer->channels; c++)
    mean[c] = sums[c] / total;
}

static void check_layer(const Window *window, const Picture *in, const Picture *out,
                        gboolean chroma, CuvRect rect, Tally *tally) {
  Layer layer = read_layer(in, chroma);
  double slack = in->image.planes[0].pixel_bytes == 2 ? SLACK_16_BITS : SLACK_8_BITS;
  int shift = chroma ? 1 : 0;
  for (int y = rect.y >> shift; y <= (rect.y + rect.height - 1) >> shift; y++) {
    for (int x = rect.x >> shift; x <= (rect.x + rect.width - 1) >> shift; x++) {
      double mean[3];
      weighted_mean(&layer, window, x, y, mean);
      for (int c = 0; c < layer.channels; c++) {
        int sample = read_sample(out, chroma, c, x, y);
        if (!(fabs(sample - mean[c]) <= 0.5 + slack))
          g_error("%s %dx%d, radius %d, sigmas %g and %g: %s %d at (%d, %d) is %d, not %f",
                  format_name(in), in->image.width, in->image.height, window->radius,
                  window->sigma_space, window->sigma_color, chroma ? "chroma" : "channel", c, x, y,
                  sample, mean[c]);
        tally->checked++;
        tally->above += sample > mean[c] + 0.5;
        tally->below += sample < mean[c] - 0.5;
      }
    }
  }
  g_free(layer.samples);
}

static void check_alpha(const Picture *in, const Picture *out, CuvRect rect) {
  const char *alpha = strchr(format_name(in), 'A');
  if (!is_rgb(in) || !alpha)
    return;
  gsize byte = alpha - format_name(in);
  for (int y = rect.y; y < rect.y + rect.height; y++)
    for (int x = rect.x; x < rect.x + rect.width; x++)
      g_assert_cmpint(picture_pixel(out, 0, x, y)[byte], ==, picture_pixel(in, 0, x, y)[byte]);
}

void reference_assert_bilateral_rect(const CuvBilateralSettings *settings, const Picture *in,
                                     const Picture *out, CuvRect rect) {
  g_assert_cmpint(settings->iterations, ==, 1);
  g_assert_cmpint(out->image.format, ==, in->image.format);
  g_assert_cmpint(out->image.width, ==, in->image.width);
  g_assert_cmpint(out->image.height, ==, in->image.height);
  Window window = {settings->radius, settings->sigma_space, settings->sigma_color};
  if (window.sigma_space == 0)
    window.sigma_space = fmax(window.radius / 2.0, 1);
  if (window.sigma_color == 0)
    window.sigma_color = reference_bilateral_sigma_color(in);

  Tally tally = {0};
  check_layer(&window, in, out, FALSE, rect, &tally);
  if (in->image.n_planes > 1)
    check_layer(&window, in, out, TRUE, rect, &tally);
  check_alpha(in, out, rect);
  /* The mean error is under 0.01 counts, once chance is allowed for. */
  g_assert_cmpfloat(llabs(tally.above - tally.below), <=,
                    0.01 * tally.checked + 4 * sqrt(tally.above + tally.below));
}

void reference_assert_bilateral(const CuvBilateralSettings *settings, const Picture *in,
                                const Picture *out) {
  reference_assert_bilateral_rect(settings, in, out,
                                  (CuvRect){0, 0, in->image.width, in->image.height});
}
