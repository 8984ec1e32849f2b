#include "tests/reference/correct.h"

#include <stdlib.h>

typedef struct {
  __int128 count, dark, response;
} Sums;

static int dark_at(const ReferenceSensor *sensor, int x, int y) {
  return sensor->dark ? picture_get(sensor->dark, x, y) : 0;
}

static int response_at(const ReferenceSensor *sensor, int x, int y) {
  return sensor->flat ? picture_get(sensor->flat, x, y) - dark_at(sensor, x, y) : 1;
}

static gboolean is_good(const ReferenceSensor *sensor, int x, int y) {
  return response_at(sensor, x, y) > 0 && !(sensor->listed && picture_get(sensor->listed, x, y));
}

static int corrected(const ReferenceSensor *sensor, const Sums *sums, const Picture *in, int x,
                     int y) {
  int bits = sensor->bit_depth ? sensor->bit_depth : 8 * in->image.planes[0].pixel_bytes;
  int top = (1 << bits) - 1, sample = picture_get(in, x, y);
  if (sensor->bit_depth && sample >= top)
    return sample;
  int response = response_at(sensor, x, y);
  __int128 pedestal = sensor->pedestal < 0 ? sums->dark : sensor->pedestal * sums->count;
  __int128 numerator = (sample - dark_at(sensor, x, y)) * sums->response + pedestal * response;
  __int128 denominator = sums->count * response;
  return numerator < 0 ? 0 : MIN((2 * numerator + denominator) / (2 * denominator), top);
}

static int compare(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

static int median_around(const ReferenceSensor *sensor, const Picture *frame, int centre_x,
                         int centre_y) {
  g_autoptr(GArray) good = g_array_new(FALSE, FALSE, sizeof(int));
  /* The smaller squares had none, so only each one's border is searched. */
  for (int radius = 1; good->len == 0; radius++) {
    for (int y = MAX(centre_y - radius, 0); y <= MIN(centre_y + radius, frame->image.height - 1);
         y++) {
      int step = abs(y - centre_y) == radius ? 1 : 2 * radius;
      for (int x = centre_x - radius; x <= centre_x + radius; x += step)
        if (x >= 0 && x < frame->image.width && is_good(sensor, x, y))
          g_array_append_vals(good, &(int){picture_get(frame, x, y)}, 1);
    }
  }
  g_array_sort(good, compare);
  int sum = g_array_index(good, int, (good->len - 1) / 2) + g_array_index(good, int, good->len / 2);
  return sum / 2 + sum % 2;
}

Picture *reference_correct(const ReferenceSensor *sensor, const Picture *in) {
  int width = in->image.width, pixels = width * in->image.height;
  Sums sums = {0};
  for (int i = 0; i < pixels; i++) {
    if (is_good(sensor, i % width, i / width)) {
      sums.count++;
      sums.dark += dark_at(sensor, i % width, i / width);
      sums.response += response_at(sensor, i % width, i / width);
    }
  }
  if (sums.count == 0)
    return NULL;
  Picture *out = picture_new(in->image.format, width, in->image.height);
  for (int i = 0; i < pixels; i++)
    if (is_good(sensor, i % width, i / width))
      picture_set(out, i % width, i / width, corrected(sensor, &sums, in, i % width, i / width));
  for (int i = 0; i < pixels; i++)
    if (!is_good(sensor, i % width, i / width))
      picture_set(out, i % width, i / width, median_around(sensor, out, i % width, i / width));
  return out;
}
