/* The GPU device's own state, for the files that call the driver. */
#pragma once

#include "cuda/driver.h"
#include "cuda/launch.h"

typedef struct {
  CuvDevice base;
  CUcontext context;
  CuvGpuLimits limits;
  gpointer owner; /* Keeps the context alive. */
  GDestroyNotify release_owner;

  GMutex kernel_lock;
  GHashTable *modules; /* Fatbin to CUmodule. */
  GHashTable *kernels; /* By name; see launch.c. */
} CuvCudaDevice;

extern const CuvDeviceClass cuv_cuda_device_class;

void cuv_cuda_device_finalize(CuvDevice *device);

/* Loads the fatbin's module once. The caller holds `kernel_lock`, or the only reference. */
CUmodule cuv_cuda_load_module(CuvCudaDevice *device, const void *fatbin, GError **error);
