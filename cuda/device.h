/* The GPU back end. Contexts are CUcontext handles; there is at most one device for each. */
#pragma once

#include "ops/device.h"

/* The device on the primary context of GPU `ordinal`, or of the first that works for -1. Fails
 * with CUV_ERROR_NO_GPU where there is no driver or no GPU at all. */
CuvDevice *cuv_cuda_device_open(int ordinal, GError **error);

/* The device on somebody else's context. Takes `owner`, which keeps that context alive, and calls
 * `release_owner` once it is not needed, also on failure. */
CuvDevice *cuv_cuda_device_adopt(void *context, gpointer owner, GDestroyNotify release_owner,
                                 GError **error);

void *cuv_cuda_device_context(CuvDevice *device);
