/* The buffer pool that we propose upstream. A source that takes it writes straight into pinned
 * memory, which saves the staging copy. */
#pragma once

#include "gst/store.h"

#define CUV_TYPE_POOL (cuv_pool_get_type())
G_DECLARE_FINAL_TYPE(CuvPool, cuv_pool, CUV, POOL, GstBufferPool)

GstBufferPool *cuv_pool_new(CuvDevice *device, GstElement *element);
