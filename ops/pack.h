/* Packs samples on the host, for a device to unpack. */
#pragma once

#include "ops/pack-format.h"

#include <glib.h>

/* Fills `pack`, which is aligned to a cache line, from its blocks' worth of little-endian samples.
 * It writes past the cache, on up to `n_lanes` threads. Returns the pack's size, or 0 if too many
 * blocks are wide. */
gsize cuv_pack(const CuvPack *pack, const guint8 *samples, int n_lanes);
