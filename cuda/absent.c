/* The GPU back end of a build without the CUDA toolkit: no device can be opened. */
#include "cuda/device.h"

CuvDevice *cuv_cuda_device_open(int ordinal, GError **error) {
  cuv_fail(error, CUV_ERROR_NO_GPU,
           "This build of cudavision has no GPU back end: install nvcc and build it again");
  return NULL;
}
