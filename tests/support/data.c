#include "tests/support/data.h"

#include "ops/image-file.h"

#include <glib/gstdio.h>
#include <png.h>
#include <stdlib.h>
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

static char *scratch_folder;

static void remove_scratch(void) {
  g_autoptr(GDir) folder = g_dir_open(scratch_folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name(folder));)
    g_remove(scratch_path(name));
  g_rmdir(scratch_folder);
}

const char *scratch_path(const char *name) {
  if (!scratch_folder) {
    scratch_folder = g_dir_make_tmp("cudavision-XXXXXX", NULL);
    g_assert_nonnull(scratch_folder);
    atexit(remove_scratch);
  }
  g_autofree char *path = g_build_filename(scratch_folder, name, NULL);
  return g_intern_string(path);
}

const char *scratch_file(const char *name, const char *text) {
  g_assert_true(g_file_set_contents(scratch_path(name), text, -1, NULL));
  return scratch_path(name);
}

const char *scratch_image(const char *name, const Picture *picture) {
  g_autoptr(GError) error = NULL;
  cuv_image_file_write(scratch_path(name), &picture->image, &error);
  g_assert_no_error(error);
  return scratch_path(name);
}

void assert_file_error(const GError *error, const char *path, const char *cause) {
  g_assert_nonnull(error);
  if (!g_str_has_prefix(error->message, path) || !strstr(error->message, cause))
    g_error("\"%s\" does not name %s and \"%s\"", error->message, path, cause);
}

char *build_folder(void) {
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  return g_canonicalize_filename("../..", program);
}
