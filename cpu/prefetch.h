/* Fetching ahead, for loops that read a plane in raster order. */
#pragma once

#include "ops/cache.h"
#include "ops/plane.h"

/* How many bytes ahead to fetch. A region's rows have other pixels between them, so there it is a
 * number of whole rows. */
static inline int64_t cuv_raster_lead(const CuvPlane *plane) {
  const int64_t least_lead = 2048, longest_row = 16384, row_bytes = cuv_plane_row_bytes(plane);
  bool has_gaps = plane->stride - row_bytes >= CUV_CACHE_LINE;
  return has_gaps && row_bytes <= longest_row ? cuv_divide_up(least_lead, row_bytes) * plane->stride
                                              : least_lead;
}

/* Into the first level, unlike cuv_prefetch(). The bytes may lie outside the plane. */
CUV_SPECIALISED void cuv_prefetch_soon(uintptr_t address, int count) {
  for (int byte = 0; byte < count; byte += CUV_CACHE_LINE)
    __builtin_prefetch((const void *)(address + byte));
}
