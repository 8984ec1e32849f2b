#include "tests/reference/channel.h"

#include <string.h>

/* A format's name spells out the order of its bytes. */
static int colour(const Picture *picture, char letter, int x, int y) {
  const char *name = cuv_format_info(picture->image.format)->name;
  return picture_pixel(picture, 0, x, y)[strchr(name, letter) - name];
}

int reference_sample(const Picture *picture, CuvChannel channel, int x, int y) {
  if (picture->image.planes[0].pixel_bytes < 3)
    return picture_get(picture, x, y);
  int red = colour(picture, 'R', x, y);
  int green = colour(picture, 'G', x, y);
  int blue = colour(picture, 'B', x, y);
  switch (channel) {
  case CUV_CHANNEL_RED:
    return red;
  case CUV_CHANNEL_GREEN:
    return green;
  case CUV_CHANNEL_BLUE:
    return blue;
  default:
    return (54 * red + 183 * green + 19 * blue + 128) >> 8;
  }
}

CuvRect reference_clip(const Picture *picture, CuvRect roi) {
  if (roi.width == 0 || roi.width > picture->image.width - roi.x)
    roi.width = picture->image.width - roi.x;
  if (roi.height == 0 || roi.height > picture->image.height - roi.y)
    roi.height = picture->image.height - roi.y;
  return roi;
}

gboolean reference_is_measured(const Picture *picture, const CuvSelection *selection, int x,
                               int y) {
  CuvRect roi = reference_clip(picture, selection->roi);
  return x >= roi.x && x < roi.x + roi.width && y >= roi.y && y < roi.y + roi.height &&
         (!selection->mask ||
          selection->mask->plane.data[y * selection->mask->plane.stride + x] != 0);
}

CuvRect reference_measured_box(const Picture *picture, const CuvSelection *selection) {
  if (!selection->mask)
    return reference_clip(picture, selection->roi);
  int left = G_MAXINT, top = G_MAXINT, right = -1, bottom = -1;
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++)
      if (reference_is_measured(picture, selection, x, y))
        left = MIN(left, x), top = MIN(top, y), right = MAX(right, x), bottom = MAX(bottom, y);
  return (CuvRect){left, top, right - left + 1, bottom - top + 1};
}
