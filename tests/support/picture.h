/* A test frame in host memory, with unkind surroundings, that can be lent to a worker. */
#pragma once

#include "ops/image.h"
#include "ops/mask.h"

/* Every byte starts as this, so padding that is read or pixels that are not written show. */
#define PICTURE_FILLER 0xfd

/* Which end of a block lies against an unreadable page. */
typedef enum {
  PICTURE_GUARD_BEFORE,
  PICTURE_GUARD_AFTER,
} PictureGuard;

/* Each end for half of all sizes, unless CUV_TEST_GUARD is "before" or "after". */
PictureGuard guard_for(guint64 size);
guint8 *guarded_new(gsize size, PictureGuard guard);
void guarded_free(guint8 *block, gsize size);

typedef struct {
  CuvImage image; /* Host addresses. The first or last pixel lies against an unreadable page. */
  guint8 *block;
  gsize block_size;
  CuvDevice *device;
  guint8 *device_block;
} Picture;

/* What planes promise of their addresses and strides, in bytes. */
static inline int least_alignment(const CuvPlane *plane) {
  return plane->pixel_bytes == 3 ? 1 : plane->pixel_bytes;
}

/* `padding` after each row and `offset` before the first are in units of least_alignment(). */
Picture *picture_new_padded(CuvFormat format, int width, int height, int padding, int offset);
Picture *picture_new(CuvFormat format, int width, int height);
/* Every grey or luma sample is `value`. */
Picture *picture_new_flat(CuvFormat format, int width, int height, int value);
Picture *picture_new_guarded(CuvFormat format, int width, int height, PictureGuard guard);
/* Tight, aligned or unaligned rows, by the test's seed. */
Picture *picture_new_random_layout(CuvFormat format, int width, int height);
void picture_free(Picture *picture);

/* GLib's generator would dominate the time on large frames. `state` starts as any seed. */
static inline guint32 quick_random(guint64 *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return *state >> 32;
}

/* The grey or luma sample, in either byte order. */
int picture_get(const Picture *picture, int x, int y);
void picture_set(Picture *picture, int x, int y, int value);
void picture_fill_rect(Picture *picture, CuvRect rect, int value);
void picture_fill(Picture *picture, int value);
/* Grey or luma samples from `low` to `high` inclusive, by the test's seed. */
void picture_fill_random(Picture *picture, int low, int high);
/* Every byte of every plane's pixels, by the test's seed. */
void picture_fill_random_bytes(Picture *picture);
/* A frame for packs: a random walk through the whole range and over its ends, by every step that a
 * byte holds. About `jumps` samples in 6,400 take a step that it just misses, or any step. */
void fill_with_walk(Picture *picture, int jumps);
guint8 *picture_pixel(const Picture *picture, int plane, int x, int y);

/* Copies the picture to the worker's device, if that is not the host, and gives its image there. */
CuvImage picture_lend(Picture *picture, CuvWorker *worker);
/* Waits for the worker, copies a lent picture back, and asserts that only its pixels changed. */
void picture_take_back(Picture *picture, CuvWorker *worker);

/* Speckles and patches, by the test's seed. The pixel at `kept`'s corner is always measured. */
CuvMask *random_mask(int width, int height, CuvRect kept);

/* Names the first byte that differs. The layouts need not match. */
void picture_assert_equal(const Picture *actual, const Picture *expected);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picture, picture_free)
