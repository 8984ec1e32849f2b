/* Chooses the device that an element runs on. */
#pragma once

#include "ops/device.h"

#include <gst/gst.h>

typedef enum {
  CUV_BACKEND_AUTO,
  CUV_BACKEND_CUDA,
  CUV_BACKEND_CPU,
} CuvBackend;

typedef struct {
  CuvBackend backend;
  int cuda_device_id;
} CuvBackendChoice;

/* Tells the bus when `auto` has to settle for the CPU. */
CuvDevice *cuv_backend_open(GstElement *element, const CuvBackendChoice *choice, GError **error);

/* The GPU device that holds the buffer's pixels, if the choice allows working there. Otherwise it
 * is NULL, without an error. */
CuvDevice *cuv_backend_of_buffer(const CuvBackendChoice *choice, GstBuffer *buffer, GError **error);
