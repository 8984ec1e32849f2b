/* Finds or makes the one device of each CUDA context. */
#include "cuda/context.h"
#include "cuda/device.h"

#define STEPS(stem, Name) .stem = &cuv_cuda_##stem,
static const CuvOperations operations = {CUV_OPERATIONS(STEPS)};

CUV_DECLARE_FATBIN(channel);

static GMutex devices_lock;
static GSList *devices;

void cuv_cuda_device_finalize(CuvDevice *device) {
  CuvCudaDevice *self = (CuvCudaDevice *)device;
  g_mutex_lock(&devices_lock);
  devices = g_slist_remove(devices, self);
  g_mutex_unlock(&devices_lock);

  GHashTableIter modules;
  g_hash_table_iter_init(&modules, self->modules);
  for (gpointer module; g_hash_table_iter_next(&modules, NULL, &module);)
    (void)CUV_CONTEXT_CALL(self->context, NULL, cuModuleUnload, module);
  g_hash_table_unref(self->modules);
  g_hash_table_unref(self->kernels);
  g_mutex_clear(&self->kernel_lock);
  self->release_owner(self->owner);
}

static gboolean read_attribute(CuvCudaDevice *self, CUdevice_attribute attribute, int *value,
                               GError **error) {
  return CUV_DRIVER_CALL(error, cuDeviceGetAttribute, value, attribute, self->base.ordinal);
}

static gboolean probe(CuvCudaDevice *self, GError **error) {
  CuvGpuLimits *limits = &self->limits;
  char *name = self->base.description;
  if (!CUV_CONTEXT_CALL(self->context, error, cuCtxGetDevice, &self->base.ordinal) ||
      !CUV_DRIVER_CALL(error, cuDeviceGetName, name, sizeof self->base.description,
                       self->base.ordinal) ||
      !read_attribute(self, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->sm_count, error) ||
      !read_attribute(self, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                      &limits->shared_bytes, error))
    return FALSE;
  /* All modules are built alike, so the smallest shows whether this GPU and driver can run them. */
  if (cuv_cuda_load_module(self, cuv_fatbin_channel, error))
    return TRUE;
  g_prefix_error(error, "The kernels (CUDA %d.%d, sm_75 and later) cannot run on %s: ",
                 CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10, name);
  return FALSE;
}

static CuvCudaDevice *find_device(CUcontext context) {
  for (GSList *node = devices; node; node = node->next) {
    CuvCudaDevice *device = node->data;
    if (device->context == context && cuv_device_try_ref(&device->base))
      return device;
  }
  return NULL;
}

static CuvCudaDevice *new_device(CUcontext context, gpointer owner, GDestroyNotify release_owner) {
  CuvCudaDevice *self = cuv_device_new(sizeof *self, &cuv_cuda_device_class, &operations);
  self->context = context;
  self->owner = owner;
  self->release_owner = release_owner;
  g_mutex_init(&self->kernel_lock);
  self->modules = g_hash_table_new(NULL, NULL);
  self->kernels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  return self;
}

CuvDevice *cuv_cuda_device_adopt(void *context, gpointer owner, GDestroyNotify release_owner,
                                 GError **error) {
  if (!cuv_driver_load(error)) {
    release_owner(owner);
    return NULL;
  }
  g_mutex_lock(&devices_lock);
  CuvCudaDevice *self = find_device(context);
  if (self) {
    g_mutex_unlock(&devices_lock);
    release_owner(owner);
    return &self->base;
  }

  self = new_device(context, owner, release_owner);
  gboolean usable = probe(self, error);
  if (usable)
    devices = g_slist_prepend(devices, self);
  g_mutex_unlock(&devices_lock);
  if (usable)
    return &self->base;
  cuv_device_unref(&self->base);
  return NULL;
}

static void release_primary_context(gpointer gpu) {
  (void)CUV_DRIVER_CALL(NULL, cuDevicePrimaryCtxRelease, GPOINTER_TO_INT(gpu));
}

static CuvDevice *open_primary(int ordinal, GError **error) {
  CUdevice gpu;
  CUcontext context;
  if (!CUV_DRIVER_CALL(error, cuDeviceGet, &gpu, ordinal) ||
      !CUV_DRIVER_CALL(error, cuDevicePrimaryCtxRetain, &context, gpu))
    return NULL;
  return cuv_cuda_device_adopt(context, GINT_TO_POINTER(gpu), release_primary_context, error);
}

CuvDevice *cuv_cuda_device_open(int ordinal, GError **error) {
  int count;
  if (!cuv_driver_load(error) || !CUV_DRIVER_CALL(error, cuInit, 0) ||
      !CUV_DRIVER_CALL(error, cuDeviceGetCount, &count))
    return NULL;
  if (count == 0) {
    cuv_fail(error, CUV_ERROR_NO_GPU, "The NVIDIA driver finds no GPU");
    return NULL;
  }
  if (ordinal >= count) {
    cuv_fail(error, CUV_ERROR_SETTINGS, "There is no GPU with cuda-device-id=%d: the last is %d",
             ordinal, count - 1);
    return NULL;
  }
  if (ordinal >= 0)
    return open_primary(ordinal, error);

  CuvDevice *device = NULL;
  for (int i = 0; i < count && !device; i++)
    device = open_primary(i, i == count - 1 ? error : NULL);
  return device;
}

void *cuv_cuda_device_context(CuvDevice *device) {
  return ((CuvCudaDevice *)device)->context;
}
