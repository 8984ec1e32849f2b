#include "tests/support/data.h"

#include <png.h>
#include <string.h>

char *data_path(const char *name) {
  const char *folder = g_getenv("CUV_TEST_DATA");
  if (!folder || !g_file_test(folder, G_FILE_TEST_IS_DIR))
    return NULL;
  return g_build_filename(folder, name, NULL);
}

static CuvFormat png_format(png_structp png, png_infop info) {
  if (png_get_channels(png, info) > 1)
    return png_get_channels(png, info) == 3 ? CUV_FORMAT_RGB : CUV_FORMAT_RGBA;
  return png_get_bit_depth(png, info) == 16 ? CUV_FORMAT_GRAY16_BE : CUV_FORMAT_GRAY8;
}

Picture *picture_read_png(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    g_error("Cannot open %s", path);
  /* With no jump buffer set, libpng prints its complaint and aborts. */
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  png_read_png(png, info, PNG_TRANSFORM_EXPAND, NULL);

  Picture *picture = picture_new(png_format(png, info), png_get_image_width(png, info),
                                 png_get_image_height(png, info));
  for (int y = 0; y < picture->image.height; y++)
    memcpy(picture_pixel(picture, 0, 0, y), png_get_rows(png, info)[y],
           cuv_plane_row_bytes(&picture->image.planes[0]));
  png_destroy_read_struct(&png, &info, NULL);
  fclose(file);
  return picture;
}

Picture *data_picture_or_skip(const char *name) {
  g_autofree char *path = data_path(name);
  if (!path)
    g_test_skip("CUV_TEST_DATA names no folder of real frames");
  return path ? picture_read_png(path) : NULL;
}
