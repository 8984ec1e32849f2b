/* Where a frame's pixels lie in a block of bytes, and copying from one such block to another. */
#pragma once

#include "ops/image.h"

typedef struct {
  CuvImage image; /* Without addresses. */
  gsize offsets[CUV_MAX_PLANES];
  gsize size; /* Of the block. */
} CuvLayout;

CuvImage cuv_layout_place(const CuvLayout *layout, void *block);

/* The offset just past a plane's last pixel. */
gsize cuv_layout_plane_end(const CuvLayout *layout, int plane);

gboolean cuv_layout_equal(const CuvLayout *a, const CuvLayout *b);
gboolean cuv_layout_has_padding(const CuvLayout *layout);

/* Whether the planes would have the alignment that CuvPlane promises, in a block at `address`. */
gboolean cuv_layout_is_aligned(const CuvLayout *layout, guintptr address);

/* Fills bytes `begin` to `end` of `block` with the pixels of `from` that belong there, and padding
 * with zeros. The layout's planes are in order. `bypass_cache` suits a block that only the GPU will
 * read. */
void cuv_layout_fill(const CuvLayout *layout, guint8 *block, gsize begin, gsize end,
                     const CuvImage *from, gboolean bypass_cache);
