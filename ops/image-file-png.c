#include "ops/image-file-codec.h"

#include <errno.h>
#include <png.h>
#include <unistd.h>

typedef struct {
  const char *path;
  const char *verb;
  GError **error;
  png_structp png;
  png_infop info;
  png_bytep row;
} Session;

static void on_error(png_structp png, const char *message) {
  const Session *session = png_get_error_ptr(png);
  cuv_file_fail(session->error, session->path, "cannot %s it as a PNG: %s", session->verb, message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {}

static void attach(Session *session, FILE *file) {
  session->info = png_create_info_struct(session->png);
  if (!session->info)
    png_error(session->png, "no memory");
  png_init_io(session->png, file);
  /* We limit the number of pixels, and neither side by itself. */
  png_set_user_limits(session->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
}

static CuvFileHeader describe(const Session *session) {
  int type = png_get_color_type(session->png, session->info);
  return (CuvFileHeader){.width = png_get_image_width(session->png, session->info),
                         .height = png_get_image_height(session->png, session->info),
                         .bits = png_get_bit_depth(session->png, session->info),
                         .n_samples = png_get_channels(session->png, session->info),
                         .n_colours = type & PNG_COLOR_MASK_COLOR ? 3 : 1,
                         .has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0,
                         .has_palette = type == PNG_COLOR_TYPE_PALETTE};
}

static void read_rows(const Session *session, CuvFileReader *reader, CuvFileRun run, int y_step) {
  run.bytes = session->row;
  run.n_samples = reader->header.n_samples;
  run.n_pixels = cuv_divide_up(reader->header.width - run.x, run.x_step);
  for (; run.n_pixels > 0 && run.y < reader->header.height; run.y += y_step) {
    png_read_row(session->png, session->row, NULL);
    cuv_file_reader_put(reader, &run);
  }
}

static void read_pixels(Session *session, CuvFileReader *reader) {
  session->row = png_malloc(session->png, png_get_rowbytes(session->png, session->info));
  if (png_get_interlace_type(session->png, session->info) == PNG_INTERLACE_NONE) {
    read_rows(session, reader, (CuvFileRun){.x_step = 1}, 1);
    return;
  }
  for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; pass++)
    read_rows(session, reader,
              (CuvFileRun){.x = PNG_PASS_START_COL(pass),
                           .y = PNG_PASS_START_ROW(pass),
                           .x_step = PNG_PASS_COL_OFFSET(pass)},
              PNG_PASS_ROW_OFFSET(pass));
}

static gboolean decode(Session *session, FILE *file, CuvFileReader *reader) {
  if (setjmp(png_jmpbuf(session->png)))
    return FALSE;
  attach(session, file);
  png_read_info(session->png, session->info);
  reader->header = describe(session);
  if (!cuv_file_reader_begin(reader))
    return FALSE;
  if (reader->as_mask)
    png_set_expand(session->png);
  if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
    png_set_swap(session->png);
  png_read_update_info(session->png, session->info);
  reader->header = describe(session);
  read_pixels(session, reader);
  png_read_end(session->png, NULL);
  return TRUE;
}

gboolean cuv_png_read(CuvFileReader *reader) {
  FILE *file = fopen(reader->path, "rbe");
  if (!file)
    return cuv_file_fail(reader->error, reader->path, "%s", g_strerror(errno));
  Session session = {reader->path, "read", reader->error};
  session.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &session, on_error, on_warning);
  gboolean is_read = session.png
                         ? decode(&session, file, reader)
                         : cuv_file_fail(reader->error, reader->path, "libpng cannot start");
  png_free(session.png, session.row);
  png_destroy_read_struct(&session.png, &session.info, NULL);
  fclose(file);
  return is_read;
}

static void write_rows(const Session *session, const CuvPlane *plane) {
  for (int y = 0; y < plane->height; y++)
    png_write_row(session->png, cuv_plane_row(plane, y));
}

static gboolean encode(Session *session, FILE *file, const CuvPlane *plane) {
  if (setjmp(png_jmpbuf(session->png)))
    return FALSE;
  attach(session, file);
  png_set_IHDR(session->png, session->info, plane->width, plane->height, 8 * plane->pixel_bytes,
               PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  /* Sensor noise gains little from a longer search. */
  png_set_compression_level(session->png, 1);
  png_write_info(session->png, session->info);
  if (!plane->big_endian)
    png_set_swap(session->png);
  write_rows(session, plane);
  png_write_end(session->png, NULL);
  if (fflush(file) != 0)
    png_error(session->png, g_strerror(errno));
  return TRUE;
}

gboolean cuv_png_write(int descriptor, const CuvPlane *plane, const char *path, GError **error) {
  FILE *file = fdopen(descriptor, "wb");
  if (!file) {
    cuv_file_fail(error, path, "%s", g_strerror(errno));
    close(descriptor);
    return FALSE;
  }
  Session session = {path, "write", error};
  session.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &session, on_error, on_warning);
  gboolean is_written = session.png ? encode(&session, file, plane)
                                    : cuv_file_fail(error, path, "libpng cannot start");
  png_destroy_write_struct(&session.png, &session.info);
  fclose(file);
  return is_written;
}
