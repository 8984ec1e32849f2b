/* What ops/image-file.c and its two formats share. */
#pragma once

#include "ops/file.h"
#include "ops/image-file.h"

/* What a file's header says about its pixels. */
typedef struct {
  int64_t width, height;
  int bits;      /* Of a sample: 1 to 16. */
  int n_samples; /* In a pixel: its colours, its alpha if it has one, then any others. */
  int n_colours;
  gboolean has_alpha;
  gboolean has_palette;
  int black; /* A colour's value in black. */
  /* Red, green and blue for each value, unless the format's library looks them up. */
  const uint16_t *palette[3];
} CuvFileHeader;

typedef struct {
  const char *path;
  gboolean as_mask;
  int width, height; /* Those that a mask must have. */
  GError **error;
  CuvFileHeader header;
  CuvImage *image;
} CuvFileReader;

/* Some of a row's pixels. Samples of 16 bits are in the host's byte order, and others are packed
 * from each byte's top bit. */
typedef struct {
  const uint8_t *bytes;
  int x, y, x_step, n_pixels;
  int first_sample, n_samples; /* Those of each pixel that are here. */
} CuvFileRun;

/* Checks the header, and makes the image. */
gboolean cuv_file_reader_begin(CuvFileReader *reader);
void cuv_file_reader_put(CuvFileReader *reader, const CuvFileRun *run);

gboolean cuv_png_read(CuvFileReader *reader);
gboolean cuv_tiff_read(CuvFileReader *reader);

/* These close `descriptor`. `path` is for errors. */
gboolean cuv_png_write(int descriptor, const CuvPlane *plane, const char *path, GError **error);
gboolean cuv_tiff_write(int descriptor, const CuvPlane *plane, const char *path, GError **error);
