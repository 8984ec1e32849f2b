#include "ops/image-file.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

#include <png.h>
#include <string.h>
#include <tiffio.h>
#include <unistd.h>

enum {
  WIDTH = 37,
  HEIGHT = 21,
  ROW_ROOM = 8 * WIDTH,
};

/* How another program might save a picture. */
typedef struct {
  int bits, n_colours;
  gboolean has_alpha, has_palette, is_inverted, is_tiff_only;
} Kind;

static const Kind kinds[] = {
    {1, 1},
    {2, 1},
    {4, 1},
    {8, 1},
    {16, 1},
    {8, 1, .has_alpha = TRUE},
    {16, 1, .has_alpha = TRUE},
    {8, 3},
    {16, 3},
    {8, 3, .has_alpha = TRUE},
    {16, 3, .has_alpha = TRUE},
    {1, 1, .has_palette = TRUE},
    {4, 1, .has_palette = TRUE},
    {8, 1, .has_palette = TRUE},
    /* These come last. */
    {12, 1, .is_tiff_only = TRUE},
    {1, 1, .is_inverted = TRUE, .is_tiff_only = TRUE},
    {16, 1, .is_inverted = TRUE, .is_tiff_only = TRUE},
};

static const Kind grey_16 = {16, 1};

/* Mostly 0 and 1, which any scaling would confuse. */
static int sample_at(const Kind *kind, int x, int y, int sample) {
  guint32 hash = (x * 7919U + y * 104729U + sample * 15485863U) * 2654435761U >> 12;
  int top = (1 << kind->bits) - 1;
  return (int[]){0, 0, 1, top, hash & top}[hash % 5];
}

/* Palettes have black at 1, and elsewhere the faintest blue. */
static int mask_at(const Kind *kind, int x, int y) {
  int black = kind->has_palette ? 1 : kind->is_inverted ? (1 << kind->bits) - 1 : 0;
  if (kind->has_alpha && sample_at(kind, x, y, kind->n_colours) == 0)
    return 0;
  for (int sample = 0; sample < kind->n_colours; sample++)
    if (sample_at(kind, x, y, sample) != black)
      return 255;
  return 0;
}

static void pack_row(const Kind *kind, guint8 *row, CuvRect part, int first, int n_samples) {
  int bit = 0;
  for (int x = part.x; x < part.x + part.width; x++)
    for (int sample = first; sample < first + n_samples; sample++)
      for (int place = kind->bits - 1; place >= 0; place--, bit++)
        row[bit / 8] |= (sample_at(kind, x, part.y, sample) >> place & 1) << (7 - bit % 8);
}

static void save_png(const char *path, const Kind *kind, gboolean is_interlaced) {
  FILE *file = fopen(path, "wb");
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  int type = kind->has_palette ? PNG_COLOR_TYPE_PALETTE
                               : (kind->n_colours > 1 ? PNG_COLOR_MASK_COLOR : 0) |
                                     (kind->has_alpha ? PNG_COLOR_MASK_ALPHA : 0);
  png_set_IHDR(png, info, WIDTH, HEIGHT, kind->bits, type, is_interlaced, 0, 0);
  png_set_gAMA(png, info, 0.3);
  png_color palette[256];
  for (int i = 0; i < 256; i++)
    palette[i] = (png_color){.blue = i != 1};
  if (kind->has_palette)
    png_set_PLTE(png, info, palette, 1 << kind->bits);
  guint8 bytes[HEIGHT][ROW_ROOM] = {0}, *rows[HEIGHT];
  for (int y = 0; y < HEIGHT; y++) {
    rows[y] = bytes[y];
    pack_row(kind, rows[y], (CuvRect){0, y, WIDTH}, 0, kind->n_colours + kind->has_alpha);
  }
  png_set_rows(png, info, rows);
  png_write_png(png, info, 0, NULL);
  png_destroy_write_struct(&png, &info);
  fclose(file);
}

static TIFF *start_tiff(const char *path, const char *mode, const Kind *kind) {
  TIFF *tiff = TIFFOpen(path, mode);
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, kind->bits);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, kind->n_colours + kind->has_alpha);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
               kind->has_palette     ? PHOTOMETRIC_PALETTE
               : kind->n_colours > 1 ? PHOTOMETRIC_RGB
               : kind->is_inverted   ? PHOTOMETRIC_MINISWHITE
                                     : PHOTOMETRIC_MINISBLACK);
  if (kind->has_alpha)
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
  uint16_t none[256] = {0}, blue[256];
  for (int i = 0; i < 256; i++)
    blue[i] = i != 1;
  if (kind->has_palette)
    TIFFSetField(tiff, TIFFTAG_COLORMAP, none, none, blue);
  return tiff;
}

static void save_block(TIFF *tiff, const Kind *kind, CuvRect block, int first, int n_samples) {
  uint16_t words[HEIGHT * ROW_ROOM] = {0};
  int row_bytes = (block.width * n_samples * kind->bits + 7) / 8;
  for (gssize y = 0; y < block.height; y++)
    pack_row(kind, (guint8 *)words + y * row_bytes, (CuvRect){block.x, block.y + y, block.width},
             first, n_samples);
  for (gsize i = 0; kind->bits == 16 && i < G_N_ELEMENTS(words); i++)
    words[i] = g_ntohs(words[i]);
  if (TIFFIsTiled(tiff))
    TIFFWriteTile(tiff, words, block.x, block.y, 0, first);
  else
    TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, block.y, first), words,
                          (tmsize_t)row_bytes * MIN(block.height, HEIGHT - block.y));
}

static void finish_tiff(TIFF *tiff, const Kind *kind, gboolean is_tiled, gboolean is_planar) {
  int all = kind->n_colours + kind->has_alpha, n_samples = is_planar ? 1 : all;
  int width = is_tiled ? 16 : WIDTH, height = 16;
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, height);
  if (is_tiled)
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, width);
  for (int first = 0; first < all; first += n_samples)
    for (int y = 0; y < HEIGHT; y += height)
      for (int x = 0; x < WIDTH; x += width)
        save_block(tiff, kind, (CuvRect){x, y, width, height}, first, n_samples);
  TIFFClose(tiff);
}

static void assert_refused(const char *path, const char *cause) {
  g_autoptr(GError) error = NULL;
  g_assert_null(cuv_image_file_read(path, &error));
  assert_file_error(error, path, cause);
}

static void check_file(const char *path, const Kind *kind) {
  g_autoptr(GError) error = NULL;
  g_autofree CuvImage *mask = cuv_image_file_read_mask(path, WIDTH, HEIGHT, &error);
  g_assert_no_error(error);
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    g_assert_cmpint(mask->planes[0].data[i], ==, mask_at(kind, i % WIDTH, i / WIDTH));

  if (kind->bits < 8 || kind->n_colours > 1 || kind->has_alpha || kind->has_palette) {
    assert_refused(path, "save it as plain 8- or 16-bit grey");
    return;
  }
  g_autofree CuvImage *grey = cuv_image_file_read(path, &error);
  g_assert_no_error(error);
  g_assert_cmpint(grey->format, ==, kind->bits > 8 ? CUV_FORMAT_GRAY16_LE : CUV_FORMAT_GRAY8);
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    g_assert_cmpint(picture_get(&(Picture){*grey}, i % WIDTH, i / WIDTH), ==,
                    sample_at(kind, i % WIDTH, i / WIDTH, 0));
}

static void test_png_kinds(void) {
  const char *path = scratch_path("kind.png");
  for (const Kind *kind = kinds; !kind->is_tiff_only; kind++) {
    for (int is_interlaced = 0; is_interlaced < 2; is_interlaced++) {
      save_png(path, kind, is_interlaced);
      check_file(path, kind);
    }
  }
}

static void test_tiff_kinds(void) {
  static const int compressions[] = {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE,
                                     COMPRESSION_PACKBITS};
  const char *path = scratch_path("kind.tif");
  for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
    for (int way = 0; way < 32; way++) {
      TIFF *tiff = start_tiff(path, way & 1 ? "wb" : "wl", &kinds[i]);
      TIFFSetField(tiff, TIFFTAG_COMPRESSION, compressions[way / 8]);
      finish_tiff(tiff, &kinds[i], way & 2, way & 4);
      check_file(path, &kinds[i]);
    }
  }
}

static void test_written_files_read_back(void) {
  for (int round = 0; round < 18; round++) {
    const char *path = scratch_path((const char *[]){"a.png", "a.tif", "a.TIFF"}[round / 3 % 3]);
    g_autoptr(Picture) picture =
        picture_new_random_layout(round % 3, random_length(300), random_length(200));
    picture_fill_random_bytes(picture);
    g_autoptr(GError) error = NULL;
    cuv_image_file_write(path, &picture->image, &error);
    g_assert_no_error(error);
    int width = picture->image.width, height = picture->image.height;
    g_autofree CuvImage *image = cuv_image_file_read(path, &error);
    g_assert_no_error(error);
    g_assert_cmpint(image->width, ==, width);
    g_assert_cmpint(image->height, ==, height);
    for (int i = 0; i < width * height; i++)
      g_assert_cmpint(picture_get(&(Picture){*image}, i % width, i / width), ==,
                      picture_get(picture, i % width, i / width));
  }
}

static void test_unwritable_names(void) {
  static const char *const cases[][2] = {{"a.jpg", "must end in .png"},
                                         {"no/a.png", "cannot write to its folder"}};
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY8, 2, 2);
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GError) error = NULL;
    g_assert_false(cuv_image_file_write(scratch_path(cases[i][0]), &picture->image, &error));
    assert_file_error(error, scratch_path(cases[i][0]), cases[i][1]);
  }
}

static void check_tagged_tiff(uint32_t tag, int value, const char *cause) {
  const char *path = scratch_path("tagged.tif");
  TIFF *tiff = start_tiff(path, "w", &grey_16);
  TIFFSetField(tiff, tag, value);
  TIFFWriteRawStrip(tiff, 0, "pixels", 6);
  TIFFClose(tiff);
  assert_refused(path, cause);
}

static void refuse_bad_files(void) {
  assert_refused(scratch_path("absent.png"), "No such file");
  assert_refused(scratch_path("."), "not a regular file");
  assert_refused(scratch_file("empty.png", ""), "is empty");
  assert_refused(scratch_file("text.png", "some text"), "not a PNG or TIFF");
  assert_refused(scratch_file("text.tif", "MMXX"), "cannot read it as a TIFF");
  check_tagged_tiff(TIFFTAG_IMAGEWIDTH, 12782641, "12782641x21, and a file must have 1 to 2^28");
  check_tagged_tiff(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT, "signed");
  check_tagged_tiff(TIFFTAG_ORIENTATION, ORIENTATION_BOTLEFT, "mirrored");
  check_tagged_tiff(TIFFTAG_COMPRESSION, COMPRESSION_LZW, "cannot read it as a TIFF");
  check_tagged_tiff(TIFFTAG_COMPRESSION, COMPRESSION_NONE, "cannot read it as a TIFF");

  const char *path = scratch_path("stack.tif");
  for (int page = 0; page < 2; page++)
    finish_tiff(start_tiff(path, "a", &grey_16), &grey_16, FALSE, FALSE);
  assert_refused(path, "several pages");

  path = scratch_path("cut.png");
  save_png(path, &grey_16, FALSE);
  g_assert_no_errno(truncate(path, 200));
  g_autoptr(GError) error = NULL;
  g_assert_null(cuv_image_file_read_mask(path, 640, 512, &error));
  assert_file_error(error, path, "the image is 37x21, but the frame is 640x512");
  assert_refused(path, "cannot read it as a PNG");
}

static void test_bad_files_are_refused_quietly(void) {
  if (g_test_subprocess()) {
    refuse_bad_files();
    return;
  }
  g_test_trap_subprocess(NULL, 0, 0);
  g_test_trap_assert_passed();
  g_test_trap_assert_stderr("");
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  g_test_add_func("/image-file/png-kinds", test_png_kinds);
  g_test_add_func("/image-file/tiff-kinds", test_tiff_kinds);
  g_test_add_func("/image-file/written-files-read-back", test_written_files_read_back);
  g_test_add_func("/image-file/unwritable-names", test_unwritable_names);
  g_test_add_func("/image-file/bad-files-are-refused-quietly", test_bad_files_are_refused_quietly);
  return g_test_run();
}
