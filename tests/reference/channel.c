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
