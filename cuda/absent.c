/* The GPU back end of a build without the CUDA toolkit: no device can be opened. */
#include "cuda/device.h"

CuvDevice *cuv_cuda_device_open(int ordinal, GError **error) {
  gboolean has_driver = g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS);
  cuv_fail(error, has_driver ? CUV_ERROR_DEVICE : CUV_ERROR_NO_GPU,
           "This build of cudavision has no GPU back end: install nvcc and build it again");
  return NULL;
}

void *cuv_cuda_device_context(CuvDevice *device) {
  g_return_val_if_reached(NULL);
}
