#include "ops/image-file-codec.h"

#include <string.h>
#include <tiffio.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFF, TIFFClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFFOpenOptions, TIFFOpenOptionsFree)

/* The library's first complaint, which is the nearest to the cause. */
typedef struct {
  char text[256];
} Complaint;

/* A strip is a tile as wide as the image. */
typedef struct {
  gboolean is_tiled;
  uint32_t width, height;
  int n_samples; /* Of each pixel, in one block. */
  tmsize_t row_bytes;
  uint8_t *bytes;
} Blocks;

G_GNUC_PRINTF(4, 0)
static int on_error(TIFF *tiff, void *data, const char *module, const char *format,
                    va_list arguments) {
  Complaint *complaint = data;
  if (complaint && !complaint->text[0])
    g_vsnprintf(complaint->text, sizeof complaint->text, format, arguments);
  return TRUE;
}

static TIFFOpenOptions *quiet_options(Complaint *complaint) {
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, complaint);
  TIFFOpenOptionsSetWarningHandlerExtR(options, on_error, NULL);
  return options;
}

static gboolean fail(GError **error, const char *path, const char *verb,
                     const Complaint *complaint) {
  return cuv_file_fail(error, path, "cannot %s it as a TIFF: %s", verb,
                       complaint->text[0] ? complaint->text : "pixels are missing");
}

static int short_field(TIFF *tiff, uint32_t tag) {
  uint16_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static uint32_t long_field(TIFF *tiff, uint32_t tag) {
  uint32_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static gboolean has_alpha(TIFF *tiff) {
  uint16_t count = 0, *kinds = NULL;
  TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
}

/* Returns what is wrong with the file, or NULL. */
static const char *describe(TIFF *tiff, CuvFileHeader *header) {
  uint16_t meaning = PHOTOMETRIC_MINISBLACK;
  TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &meaning);
  *header = (CuvFileHeader){.width = long_field(tiff, TIFFTAG_IMAGEWIDTH),
                            .height = long_field(tiff, TIFFTAG_IMAGELENGTH),
                            .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE),
                            .n_samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
                            .n_colours = meaning == PHOTOMETRIC_RGB ? 3 : 1,
                            .has_alpha = has_alpha(tiff),
                            .has_palette = meaning == PHOTOMETRIC_PALETTE};
  int sample_format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
  if (sample_format != SAMPLEFORMAT_UINT && sample_format != SAMPLEFORMAT_VOID)
    return "its samples are floating-point or signed; save it with unsigned ones of up to 16 bits";
  if (header->bits < 1 || header->bits > 16)
    return "its samples have over 16 bits";
  if (meaning > PHOTOMETRIC_PALETTE || header->n_samples < header->n_colours)
    return "its colours are not grey, RGB or a palette";
  if (short_field(tiff, TIFFTAG_ORIENTATION) != ORIENTATION_TOPLEFT)
    return "it is tagged as turned or mirrored; save it upright";
  if (header->has_palette && !TIFFGetField(tiff, TIFFTAG_COLORMAP, &header->palette[0],
                                           &header->palette[1], &header->palette[2]))
    return "its palette is missing";
  header->black = meaning == PHOTOMETRIC_MINISWHITE ? (1 << header->bits) - 1 : 0;
  return NULL;
}

static Blocks describe_blocks(TIFF *tiff, const CuvFileHeader *header) {
  gboolean is_planar = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  int n_samples = is_planar ? 1 : header->n_samples;
  if (TIFFIsTiled(tiff))
    return (Blocks){.is_tiled = TRUE,
                    .width = long_field(tiff, TIFFTAG_TILEWIDTH),
                    .height = long_field(tiff, TIFFTAG_TILELENGTH),
                    .n_samples = n_samples,
                    .row_bytes = TIFFTileRowSize(tiff)};
  return (Blocks){.width = header->width,
                  .height = MIN(long_field(tiff, TIFFTAG_ROWSPERSTRIP), header->height),
                  .n_samples = n_samples,
                  .row_bytes = TIFFScanlineSize(tiff)};
}

static gboolean read_block(TIFF *tiff, CuvFileReader *reader, const Blocks *blocks, int x, int y,
                           int sample) {
  int n_rows = MIN(blocks->height, reader->header.height - y);
  int n_pixels = MIN(blocks->width, reader->header.width - x);
  tmsize_t size = blocks->row_bytes * (blocks->is_tiled ? blocks->height : (uint32_t)n_rows);
  tmsize_t got =
      blocks->is_tiled
          ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, sample), blocks->bytes, size)
          : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, sample), blocks->bytes, size);
  if (got != size)
    return FALSE;
  CuvFileRun run = {.bytes = blocks->bytes,
                    .x = x,
                    .y = y,
                    .x_step = 1,
                    .n_pixels = n_pixels,
                    .first_sample = sample,
                    .n_samples = blocks->n_samples};
  for (; run.y < y + n_rows; run.y++, run.bytes += blocks->row_bytes)
    cuv_file_reader_put(reader, &run);
  return TRUE;
}

static gboolean read_pixels(TIFF *tiff, CuvFileReader *reader) {
  const CuvFileHeader *header = &reader->header;
  Blocks blocks = describe_blocks(tiff, header);
  blocks.bytes = g_try_malloc0_n(blocks.height, blocks.row_bytes);
  gboolean is_read = blocks.bytes != NULL;
  if (!is_read)
    TIFFErrorExtR(tiff, NULL, "no memory for a strip or tile of %ux%u", blocks.width,
                  blocks.height);
  for (int sample = 0; sample < header->n_samples; sample += blocks.n_samples)
    for (int64_t y = 0; is_read && y < header->height; y += blocks.height)
      for (int64_t x = 0; is_read && x < header->width; x += blocks.width)
        is_read = read_block(tiff, reader, &blocks, x, y, sample);
  g_free(blocks.bytes);
  return is_read;
}

/* A smaller second page is a thumbnail. */
static gboolean is_stack(TIFF *tiff, const CuvFileHeader *header) {
  return TIFFReadDirectory(tiff) && long_field(tiff, TIFFTAG_IMAGEWIDTH) == header->width &&
         !(long_field(tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE);
}

gboolean cuv_tiff_read(CuvFileReader *reader) {
  Complaint complaint = {0};
  g_autoptr(TIFFOpenOptions) options = quiet_options(&complaint);
  /* Not mapped, since another program could then crash this one by shortening the file. */
  g_autoptr(TIFF) tiff = TIFFOpenExt(reader->path, "rm", options);
  if (!tiff)
    return fail(reader->error, reader->path, "read", &complaint);
  const char *fault = describe(tiff, &reader->header);
  if (fault)
    return cuv_file_fail(reader->error, reader->path, "%s", fault);
  if (!cuv_file_reader_begin(reader))
    return FALSE;
  /* What was said so far was about tags that we do without. Some decoders complain of damage, and
   * then report success. */
  complaint = (Complaint){0};
  if (!read_pixels(tiff, reader) || complaint.text[0])
    return fail(reader->error, reader->path, "read", &complaint);
  return !is_stack(tiff, &reader->header) ||
         cuv_file_fail(reader->error, reader->path, "it has several pages; save just one");
}

static gboolean write_pixels(TIFF *tiff, const CuvPlane *plane) {
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, plane->width);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, plane->height);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * plane->pixel_bytes);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, TIFFDefaultStripSize(tiff, 0));
  /* The file has the plane's byte order, so rows go in raw. */
  uint32_t rows_per_strip = long_field(tiff, TIFFTAG_ROWSPERSTRIP);
  for (int y = 0; y < plane->height; y++)
    if (TIFFWriteRawStrip(tiff, y / rows_per_strip, cuv_plane_row(plane, y),
                          cuv_plane_row_bytes(plane)) < 0)
      return FALSE;
  return TIFFFlush(tiff);
}

gboolean cuv_tiff_write(int descriptor, const CuvPlane *plane, const char *path, GError **error) {
  Complaint complaint = {0};
  g_autoptr(TIFFOpenOptions) options = quiet_options(&complaint);
  g_autoptr(TIFF) tiff = TIFFFdOpenExt(descriptor, path, plane->big_endian ? "wb" : "wl", options);
  if (!tiff)
    close(descriptor);
  return (tiff && write_pixels(tiff, plane)) || fail(error, path, "write", &complaint);
}
