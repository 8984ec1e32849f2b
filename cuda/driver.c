#include "cuda/driver.h"

#include <gmodule.h>

CuvDriver cuv_driver;

/* Returns the error, or NULL. */
static gpointer open_driver(gpointer unused) {
  static const struct {
    const char *name;
    gpointer *slot;
  } functions[] = {
#define FUNCTION(name) {G_STRINGIFY(name), (gpointer *)&cuv_driver.name},
      CUV_DRIVER_FUNCTIONS(FUNCTION)};

  GModule *module = g_module_open("libcuda.so.1", G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
  if (!module)
    return g_error_new(CUV_ERROR, CUV_ERROR_NO_GPU, "No NVIDIA driver was found (%s)",
                       g_module_error());
  g_module_make_resident(module);
  for (gsize i = 0; i < G_N_ELEMENTS(functions); i++)
    if (!g_module_symbol(module, functions[i].name, functions[i].slot))
      return g_error_new(CUV_ERROR, CUV_ERROR_DEVICE,
                         "The NVIDIA driver lacks %s: one for CUDA %d or later is needed",
                         functions[i].name, CUDA_VERSION / 1000);
  return NULL;
}

gboolean cuv_driver_load(GError **error) {
  static GOnce once = G_ONCE_INIT;
  const GError *failure = g_once(&once, open_driver, NULL);
  if (failure)
    g_propagate_error(error, g_error_copy(failure));
  return failure == NULL;
}

static CuvError error_code(CUresult result) {
  switch (result) {
  case CUDA_ERROR_OUT_OF_MEMORY:
    return CUV_ERROR_MEMORY;
  case CUDA_ERROR_NO_DEVICE:
  case CUDA_ERROR_STUB_LIBRARY:
    return CUV_ERROR_NO_GPU;
  default:
    return CUV_ERROR_DEVICE;
  }
}

gboolean cuv_driver_check(CUresult result, const char *call, GError **error) {
  if (result == CUDA_SUCCESS)
    return TRUE;
  const char *name = NULL, *meaning = NULL;
  if (cuv_driver.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      cuv_driver.cuGetErrorString(result, &meaning) != CUDA_SUCCESS)
    return cuv_fail(error, error_code(result), "%s failed with CUDA error %d", call, result);
  return cuv_fail(error, error_code(result), "%s failed: %s (%s)", call, meaning, name);
}

gboolean cuv_driver_leave(CUresult result, const char *call, GError **error) {
  CUcontext popped;
  CUresult pop_result = cuv_driver.cuCtxPopCurrent(&popped);
  return cuv_driver_check(result, call, error) &&
         cuv_driver_check(pop_result, "cuCtxPopCurrent", error);
}
