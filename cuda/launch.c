#include "cuda/context.h"
#include "ops/lock.h"

typedef struct {
  CUfunction function;
  gboolean can_start_early;
} Kernel;

const CuvGpuLimits *cuv_cuda_limits(const CuvWorker *worker) {
  return &((const CuvCudaDevice *)worker->device)->limits;
}

CUmodule cuv_cuda_load_module(CuvCudaDevice *device, const void *fatbin, GError **error) {
  CUmodule module = g_hash_table_lookup(device->modules, fatbin);
  if (module)
    return module;
  gboolean loaded = CUV_CONTEXT_CALL(device->context, error, cuModuleLoadData, &module, fatbin);
  /* There is one to unload even if only leaving the context failed. */
  if (module)
    g_hash_table_insert(device->modules, (gpointer)fatbin, module);
  return loaded ? module : NULL;
}

static Kernel *load_kernel(CuvCudaDevice *device, const CuvLaunch *launch, GError **error) {
  CUcontext context = device->context;
  CUmodule module = cuv_cuda_load_module(device, launch->fatbin, error);
  CUfunction function;
  int static_bytes, compiled_for;
  if (!module ||
      !CUV_CONTEXT_CALL(context, error, cuModuleGetFunction, &function, module, launch->kernel) ||
      !CUV_CONTEXT_CALL(context, error, cuFuncGetAttribute, &compiled_for,
                        CU_FUNC_ATTRIBUTE_PTX_VERSION, function) ||
      !CUV_CONTEXT_CALL(context, error, cuFuncGetAttribute, &static_bytes,
                        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function) ||
      !CUV_CONTEXT_CALL(context, error, cuFuncSetAttribute, function,
                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                        device->limits.shared_bytes - static_bytes))
    return NULL;
  Kernel *kernel = g_new(Kernel, 1);
  /* The code decides, not the GPU: older PTX has no instruction to wait with. */
  *kernel = (Kernel){function, .can_start_early = compiled_for >= 90};
  g_hash_table_insert(device->kernels, g_strdup(launch->kernel), kernel);
  return kernel;
}

static const Kernel *find_kernel(CuvCudaDevice *device, const CuvLaunch *launch, GError **error) {
  CUV_HOLD(&device->kernel_lock);
  const Kernel *kernel = g_hash_table_lookup(device->kernels, launch->kernel);
  return kernel ? kernel : load_kernel(device, launch, error);
}

static gboolean start_kernel(CuvWorker *worker, const CuvLaunch *launch, const void *parameters,
                             GError **error) {
  CuvCudaDevice *device = (CuvCudaDevice *)worker->device;
  if (launch->blocks > G_MAXINT32)
    return cuv_fail(error, CUV_ERROR_FRAME, "%" G_GINT64_FORMAT " blocks are too many",
                    launch->blocks);
  const Kernel *kernel = find_kernel(device, launch, error);
  if (!kernel)
    return FALSE;

  CUlaunchAttribute early_start = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
  CUlaunchConfig config = {.gridDimX = launch->blocks,
                           .gridDimY = 1,
                           .gridDimZ = 1,
                           .blockDimX = launch->threads,
                           .blockDimY = 1,
                           .blockDimZ = 1,
                           .sharedMemBytes = launch->shared_bytes,
                           .hStream = (CUstream)worker->queue,
                           .attrs = &early_start,
                           .numAttrs = launch->starts_early && kernel->can_start_early ? 1 : 0};
  void *arguments[] = {(void *)parameters};
  return CUV_CONTEXT_CALL(device->context, error, cuLaunchKernelEx, &config, kernel->function,
                          arguments, NULL);
}

gboolean cuv_cuda_launch(CuvWorker *worker, const CuvLaunch *launch, const void *parameters,
                         GError **error) {
  if (start_kernel(worker, launch, parameters, error))
    return TRUE;
  g_prefix_error(error, "Cannot launch the kernel %s: ", launch->kernel);
  return FALSE;
}
