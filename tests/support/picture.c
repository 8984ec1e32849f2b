#include "tests/support/picture.h"

#include "tests/support/backends.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static gsize page_size(void) {
  return sysconf(_SC_PAGESIZE);
}

guint8 *guarded_new(gsize size, PictureGuard guard) {
  gsize usable = cuv_round_up(size, page_size());
  guint8 *pages = mmap(NULL, usable + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  g_assert_true(pages != MAP_FAILED);
  g_assert_no_errno(mprotect(pages + page_size(), usable, PROT_READ | PROT_WRITE));
  return pages + page_size() + (guard == PICTURE_GUARD_AFTER ? usable - size : 0);
}

void guarded_free(guint8 *block, gsize size) {
  munmap(block - (guintptr)block % page_size() - page_size(),
         cuv_round_up(size, page_size()) + 2 * page_size());
}

/* A hash of the size decides, so that the test's random numbers are left alone. */
PictureGuard guard_for(guint64 size) {
  const char *chosen = g_getenv("CUV_TEST_GUARD");
  gboolean is_before = chosen ? g_str_equal(chosen, "before") : size * 0x9e3779b97f4a7c15U >> 63;
  return is_before ? PICTURE_GUARD_BEFORE : PICTURE_GUARD_AFTER;
}

static Picture *new_picture(CuvFormat format, int width, int height, int padding, int offset,
                            PictureGuard guard) {
  Picture *picture = g_new0(Picture, 1);
  picture->image = cuv_image_describe(format, width, height);
  gsize starts[CUV_MAX_PLANES] = {0}, size = 0;
  for (int i = 0; i < picture->image.n_planes; i++) {
    CuvPlane *plane = &picture->image.planes[i];
    gsize unit = least_alignment(plane);
    plane->stride += padding * unit;
    starts[i] = cuv_round_up(size, unit) + offset * unit;
    size = starts[i] + plane->stride * (plane->height - 1) + cuv_plane_row_bytes(plane);
  }
  picture->block = guarded_new(size, guard);
  picture->block_size = size;
  memset(picture->block, PICTURE_FILLER, size);
  for (int i = 0; i < picture->image.n_planes; i++)
    picture->image.planes[i].data = picture->block + starts[i];
  return picture;
}

Picture *picture_new_padded(CuvFormat format, int width, int height, int padding, int offset) {
  /* An offset would keep the first pixel away from the guard. */
  PictureGuard guard =
      offset ? PICTURE_GUARD_AFTER : guard_for((guint64)(width + padding) * height + format);
  return new_picture(format, width, height, padding, offset, guard);
}

Picture *picture_new_guarded(CuvFormat format, int width, int height, PictureGuard guard) {
  return new_picture(format, width, height, 0, 0, guard);
}

Picture *picture_new(CuvFormat format, int width, int height) {
  return picture_new_padded(format, width, height, 0, 0);
}

Picture *picture_new_random_layout(CuvFormat format, int width, int height) {
  int row_units = cuv_format_info(format)->pixel_bytes[0] == 3 ? 3 * width : width;
  switch (random_between(0, 3)) {
  case 0:
    return picture_new(format, width, height);
  case 1:
    return picture_new_padded(format, width, height, cuv_round_up(row_units, 4) - row_units, 0);
  case 2:
    return picture_new_padded(format, width, height, cuv_round_up(row_units, 16) - row_units, 0);
  default:
    return picture_new_padded(format, width, height, random_between(0, 19), random_between(0, 19));
  }
}

static void release_device_block(Picture *picture) {
  if (picture->device_block)
    picture->device->class->release(picture->device, CUV_SIDE_DEVICE, picture->device_block);
  picture->device_block = NULL;
  g_clear_pointer(&picture->device, cuv_device_unref);
}

void picture_free(Picture *picture) {
  release_device_block(picture);
  guarded_free(picture->block, picture->block_size);
  g_free(picture);
}

guint8 *picture_pixel(const Picture *picture, int plane, int x, int y) {
  const CuvPlane *pixels = &picture->image.planes[plane];
  return pixels->data + y * pixels->stride + (gsize)x * pixels->pixel_bytes;
}

int picture_get(const Picture *picture, int x, int y) {
  const guint8 *at = picture_pixel(picture, 0, x, y);
  switch (picture->image.format) {
  case CUV_FORMAT_GRAY16_LE:
    return at[0] | at[1] << 8;
  case CUV_FORMAT_GRAY16_BE:
    return at[0] << 8 | at[1];
  default:
    return at[0];
  }
}

void picture_set(Picture *picture, int x, int y, int value) {
  guint8 *at = picture_pixel(picture, 0, x, y);
  gboolean big_endian = picture->image.format == CUV_FORMAT_GRAY16_BE;
  at[big_endian] = value & 0xff;
  if (picture->image.planes[0].pixel_bytes == 2)
    at[!big_endian] = value >> 8;
}

void picture_fill_rect(Picture *picture, CuvRect rect, int value) {
  for (int y = rect.y; y < rect.y + rect.height; y++)
    for (int x = rect.x; x < rect.x + rect.width; x++)
      picture_set(picture, x, y, value);
}

void picture_fill(Picture *picture, int value) {
  picture_fill_rect(picture, (CuvRect){0, 0, picture->image.width, picture->image.height}, value);
}

Picture *picture_new_flat(CuvFormat format, int width, int height, int value) {
  Picture *picture = picture_new(format, width, height);
  picture_fill(picture, value);
  return picture;
}

void picture_fill_random(Picture *picture, int low, int high) {
  guint64 state = g_test_rand_int();
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++)
      picture_set(picture, x, y, low + ((guint64)quick_random(&state) * (high - low + 1) >> 32));
}

void picture_fill_random_bytes(Picture *picture) {
  guint64 state = g_test_rand_int();
  for (int i = 0; i < picture->image.n_planes; i++) {
    const CuvPlane plane = picture->image.planes[i];
    for (int y = 0; y < plane.height; y++) {
      guint8 *row = picture_pixel(picture, i, 0, y);
      for (int64_t byte = 0; byte < cuv_plane_row_bytes(&plane); byte++)
        row[byte] = quick_random(&state) >> 24;
    }
  }
}

void fill_with_walk(Picture *picture, int jumps) {
  g_autoptr(GRand) random = g_rand_new_with_seed(g_test_rand_int());
  guint16 sample = g_rand_int(random);
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++) {
      guint32 bits = g_rand_int(random);
      const int leaps[] = {128, -129, bits >> 8};
      sample += (bits >> 10) % 6400 < (guint)jumps ? leaps[bits % 3] : (gint8)bits;
      picture_set(picture, x, y, sample);
    }
}

static void transfer(Picture *picture, CuvWorker *worker, CuvCopyDirection direction) {
  g_autoptr(GError) error = NULL;
  gboolean up = direction == CUV_COPY_UPLOAD;
  if (worker->device->class->copy(
          worker->device, worker->queue, direction, up ? picture->device_block : picture->block,
          up ? picture->block : picture->device_block, picture->block_size, &error))
    cuv_worker_finish(worker, &error);
  g_assert_no_error(error);
}

CuvImage picture_lend(Picture *picture, CuvWorker *worker) {
  CuvDevice *device = worker->device;
  CuvImage lent = picture->image;
  if (device->class->is_host)
    return lent;
  if (picture->device != device) {
    g_autoptr(GError) error = NULL;
    release_device_block(picture);
    picture->device = cuv_device_ref(device);
    picture->device_block =
        device->class->allocate(device, CUV_SIDE_DEVICE, picture->block_size, &error);
    g_assert_no_error(error);
  }
  transfer(picture, worker, CUV_COPY_UPLOAD);
  for (int i = 0; i < lent.n_planes; i++)
    lent.planes[i].data = picture->device_block + (lent.planes[i].data - picture->block);
  return lent;
}

void picture_take_back(Picture *picture, CuvWorker *worker) {
  if (!worker->device->class->is_host)
    transfer(picture, worker, CUV_COPY_DOWNLOAD);
  const guint8 *byte = picture->block;
  for (int i = 0; i < picture->image.n_planes; i++) {
    for (int y = 0; y < picture->image.planes[i].height; y++) {
      for (; byte < picture_pixel(picture, i, 0, y); byte++)
        if (*byte != PICTURE_FILLER)
          g_error("The padding before row %d of plane %d was written", y, i);
      byte += cuv_plane_row_bytes(&picture->image.planes[i]);
    }
  }
}

void picture_assert_equal(const Picture *actual, const Picture *expected) {
  g_assert_cmpint(actual->image.format, ==, expected->image.format);
  g_assert_cmpint(actual->image.width, ==, expected->image.width);
  g_assert_cmpint(actual->image.height, ==, expected->image.height);
  for (int i = 0; i < actual->image.n_planes; i++) {
    const CuvPlane *plane = &actual->image.planes[i];
    for (int y = 0; y < plane->height; y++) {
      const guint8 *got = picture_pixel(actual, i, 0, y), *want = picture_pixel(expected, i, 0, y);
      if (memcmp(got, want, cuv_plane_row_bytes(plane)) == 0)
        continue;
      int64_t byte = 0;
      while (got[byte] == want[byte])
        byte++;
      g_error("%s %dx%d, plane %d: byte %d of pixel (%d, %d) is %d, not %d",
              cuv_format_info(actual->image.format)->name, actual->image.width,
              actual->image.height, i, (int)(byte % plane->pixel_bytes),
              (int)(byte / plane->pixel_bytes), y, got[byte], want[byte]);
    }
  }
}

CuvMask *random_mask(int width, int height, CuvRect kept) {
  Picture *drawn = picture_new_random_layout(CUV_FORMAT_GRAY8, width, height);
  picture_fill_random(drawn, 0, random_length(8) - 1);
  for (int patches = random_between(0, 4); patches > 0; patches--) {
    int x = random_between(0, width - 1), y = random_between(0, height - 1);
    CuvRect patch = {x, y, random_between(1, width - x), random_between(1, height - y)};
    picture_fill_rect(drawn, patch, g_test_rand_bit() ? 0 : random_between(1, 255));
  }
  picture_set(drawn, kept.x, kept.y, 1);
  CuvMask *mask = cuv_mask_new(&drawn->image.planes[0], "random");
  picture_free(drawn);
  return mask;
}
