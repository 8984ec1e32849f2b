#include "ops/image-file-codec.h"

#include "ops/sample.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A mask's pixels collect these, since a file may keep each sample in a plane of its own. */
enum {
  LIT = 1,
  TRANSPARENT = 2,
};

CuvImage *cuv_grey_image_new(CuvFormat format, int width, int height, GError **error) {
  CuvImage described = cuv_image_describe(format, width, height);
  CuvImage *image = g_try_malloc0(sizeof *image + described.planes[0].stride * height);
  if (!image) {
    cuv_fail(error, CUV_ERROR_MEMORY, "No memory for a %dx%d image", width, height);
    return NULL;
  }
  *image = described;
  image->planes[0].data = (uint8_t *)(image + 1);
  return image;
}

static gboolean check_limit(const char *path, gint64 width, gint64 height, GError **error) {
  if (width > 0 && height > 0 && height <= CUV_MAX_FILE_PIXELS / width)
    return TRUE;
  return cuv_file_fail(error, path,
                       "the image is %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
                       ", and a file must have 1 to 2^28 pixels",
                       width, height);
}

gboolean cuv_image_file_check_size(const char *path, int width, int height, int frame_width,
                                   int frame_height, GError **error) {
  return (width == frame_width && height == frame_height) ||
         cuv_file_fail(error, path, "the image is %dx%d, but the frame is %dx%d", width, height,
                       frame_width, frame_height);
}

/* What keeps the image from being plain grey, or NULL. */
static const char *grey_fault(const CuvFileHeader *header) {
  if (header->has_palette)
    return "a palette";
  if (header->n_colours > 1)
    return "colours";
  if (header->n_samples > 1)
    return "an alpha channel";
  return header->bits < 8 ? "fewer than 8 bits" : NULL;
}

static gboolean check_grey(const CuvFileReader *reader) {
  const char *fault = grey_fault(&reader->header);
  return !fault || cuv_file_fail(reader->error, reader->path,
                                 "the image has %s; save it as plain 8- or 16-bit grey", fault);
}

gboolean cuv_file_reader_begin(CuvFileReader *reader) {
  if (!check_limit(reader->path, reader->header.width, reader->header.height, reader->error))
    return FALSE;
  int width = reader->header.width, height = reader->header.height;
  if (reader->as_mask && !cuv_image_file_check_size(reader->path, width, height, reader->width,
                                                    reader->height, reader->error))
    return FALSE;
  if (!reader->as_mask && !check_grey(reader))
    return FALSE;
  gboolean is_deep = !reader->as_mask && reader->header.bits > 8;
  reader->image = cuv_grey_image_new(is_deep ? CUV_FORMAT_GRAY16_LE : CUV_FORMAT_GRAY8, width,
                                     height, reader->error);
  return reader->image != NULL;
}

static int run_sample(const CuvFileRun *run, int bits, int64_t index) {
  if (bits == 8)
    return run->bytes[index];
  if (bits == 16)
    return ((const uint16_t *)run->bytes)[index];
  int value = 0;
  for (int64_t bit = index * bits; bit < (index + 1) * bits; bit++)
    value = value << 1 | (run->bytes[bit / 8] >> (7 - bit % 8) & 1);
  return value;
}

static int mask_marks(const CuvFileHeader *header, int sample, int value) {
  const uint16_t *const *palette = header->palette;
  if (sample >= header->n_colours)
    return header->has_alpha && sample == header->n_colours && value == 0 ? TRANSPARENT : 0;
  if (palette[0])
    return palette[0][value] || palette[1][value] || palette[2][value] ? LIT : 0;
  return value != header->black ? LIT : 0;
}

void cuv_file_reader_put(CuvFileReader *reader, const CuvFileRun *run) {
  const CuvPlane *plane = &reader->image->planes[0];
  uint8_t *row = cuv_plane_row(plane, run->y);
  for (int64_t i = 0, x = run->x; i < run->n_pixels; i++, x += run->x_step) {
    for (int sample = 0; sample < run->n_samples; sample++) {
      int value = run_sample(run, reader->header.bits, i * run->n_samples + sample);
      if (reader->as_mask)
        row[x] |= mask_marks(&reader->header, run->first_sample + sample, value);
      else
        cuv_sample_set(plane, x, run->y, value);
    }
  }
}

static gboolean read_by_signature(CuvFileReader *reader) {
  gint64 size;
  if (!cuv_file_size(reader->path, &size, reader->error))
    return FALSE;
  FILE *file = fopen(reader->path, "rbe");
  if (!file)
    return cuv_file_fail(reader->error, reader->path, "%s", g_strerror(errno));
  char start[4] = {0};
  gboolean has_start = fread(start, sizeof start, 1, file) == 1;
  fclose(file);
  if (has_start && memcmp(start, "\x89PNG", 4) == 0)
    return cuv_png_read(reader);
  if (has_start && (memcmp(start, "II", 2) == 0 || memcmp(start, "MM", 2) == 0))
    return cuv_tiff_read(reader);
  return cuv_file_fail(reader->error, reader->path,
                       size == 0 ? "the file is empty" : "not a PNG or TIFF image");
}

static CuvImage *read_image(CuvFileReader reader) {
  if (!read_by_signature(&reader))
    g_clear_pointer(&reader.image, g_free);
  return reader.image;
}

CuvImage *cuv_image_file_read(const char *path, GError **error) {
  return read_image((CuvFileReader){.path = path, .error = error});
}

CuvImage *cuv_image_file_read_mask(const char *path, int width, int height, GError **error) {
  CuvImage *mask = read_image((CuvFileReader){
      .path = path, .as_mask = TRUE, .width = width, .height = height, .error = error});
  for (int64_t i = 0; mask && i < cuv_plane_pixels(&mask->planes[0]); i++)
    mask->planes[0].data[i] = mask->planes[0].data[i] == LIT ? 255 : 0;
  return mask;
}

static gboolean has_ending(const char *path, const char *ending) {
  const char *dot = strrchr(path, '.');
  return dot && g_ascii_strcasecmp(dot, ending) == 0;
}

gboolean cuv_image_file_check_writable(const char *path, GError **error) {
  if (!has_ending(path, ".png") && !has_ending(path, ".tif") && !has_ending(path, ".tiff"))
    return cuv_file_fail(error, path, "an image's name must end in .png, .tif or .tiff");
  return cuv_file_check_writable(path, error);
}

/* Encodes into `memory`, a file in memory, so that the real one can be replaced in one step. */
static gboolean write_through(int memory, const char *path, const CuvPlane *plane, GError **error) {
  gboolean is_encoded = has_ending(path, ".png") ? cuv_png_write(dup(memory), plane, path, error)
                                                 : cuv_tiff_write(dup(memory), plane, path, error);
  if (!is_encoded)
    return FALSE;
  g_autoptr(GError) cause = NULL;
  g_autoptr(GMappedFile) encoded = g_mapped_file_new_from_fd(memory, FALSE, &cause);
  if (!encoded)
    return cuv_file_fail(error, path, "%s", cause->message);
  return cuv_file_write(path, g_mapped_file_get_contents(encoded),
                        g_mapped_file_get_length(encoded), error);
}

gboolean cuv_image_file_write(const char *path, const CuvImage *image, GError **error) {
  if (!cuv_image_file_check_writable(path, error) ||
      !check_limit(path, image->width, image->height, error))
    return FALSE;
  int memory = memfd_create("image", MFD_CLOEXEC);
  if (memory < 0)
    return cuv_file_fail(error, path, "%s", g_strerror(errno));
  gboolean is_written = write_through(memory, path, &image->planes[0], error);
  close(memory);
  return is_written;
}
