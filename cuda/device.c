/* Memory, queues (streams) and fences (events) on a GPU. Calls that free ignore failure: it means
 * that the context is lost, which the call that met it first has reported. */
#include "cuda/context.h"
#include "cuda/unpack.h"

CUV_DECLARE_FATBIN(unpack);

static CUcontext context_of(CuvDevice *device) {
  return ((CuvCudaDevice *)device)->context;
}

#define CALL(error, ...) CUV_CONTEXT_CALL(context_of(device), error, __VA_ARGS__)

static void release(CuvDevice *device, CuvSide side, void *memory) {
  if (side == CUV_SIDE_HOST)
    (void)CALL(NULL, cuMemFreeHost, memory);
  else
    (void)CALL(NULL, cuMemFree, (CUdeviceptr)memory);
}

/* Here and below, a call that succeeds is still a failure if the context cannot be left, and what
 * it made must then be freed. */
static void *allocate(CuvDevice *device, CuvSide side, gsize size, GError **error) {
  void *pinned = NULL;
  CUdeviceptr address = 0;
  if (side == CUV_SIDE_HOST && CALL(error, cuMemHostAlloc, &pinned, size,
                                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP))
    return pinned;
  if (side == CUV_SIDE_DEVICE && CALL(error, cuMemAlloc, &address, size))
    return (void *)address;
  if (pinned || address)
    release(device, side, pinned ? pinned : (void *)address);
  g_prefix_error(error, "Cannot allocate %" G_GSIZE_FORMAT " bytes of %s memory: ", size,
                 side == CUV_SIDE_HOST ? "pinned" : "GPU");
  return NULL;
}

static CuvQueue *queue_new(CuvDevice *device, GError **error) {
  CUstream stream = NULL;
  if (CALL(error, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
    return (CuvQueue *)stream;
  if (stream)
    (void)CALL(NULL, cuStreamDestroy, stream);
  return NULL;
}

static gboolean queue_finish(CuvDevice *device, CuvQueue *queue, GError **error) {
  return CALL(error, cuStreamSynchronize, (CUstream)queue);
}

static void queue_free(CuvDevice *device, CuvQueue *queue) {
  queue_finish(device, queue, NULL);
  (void)CALL(NULL, cuStreamDestroy, (CUstream)queue);
}

static gboolean queue_follow(CuvDevice *device, CuvQueue *queue, CuvFence *fence, GError **error) {
  return CALL(error, cuStreamWaitEvent, (CUstream)queue, (CUevent)fence, 0);
}

static CuvFence *fence_new(CuvDevice *device, GError **error) {
  CUevent event = NULL;
  if (CALL(error, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING))
    return (CuvFence *)event;
  if (event)
    (void)CALL(NULL, cuEventDestroy, event);
  return NULL;
}

static void fence_free(CuvDevice *device, CuvFence *fence) {
  (void)CALL(NULL, cuEventDestroy, (CUevent)fence);
}

static gboolean fence_signal(CuvDevice *device, CuvFence *fence, CuvQueue *queue, GError **error) {
  return CALL(error, cuEventRecord, (CUevent)fence, (CUstream)queue);
}

static gboolean fence_wait(CuvDevice *device, CuvFence *fence, GError **error) {
  return CALL(error, cuEventSynchronize, (CUevent)fence);
}

static gboolean copy(CuvDevice *device, CuvQueue *queue, CuvCopyDirection direction, void *to,
                     const void *from, gsize size, GError **error) {
  if (direction == CUV_COPY_UPLOAD)
    return CALL(error, cuMemcpyHtoDAsync, (CUdeviceptr)to, from, size, (CUstream)queue);
  return CALL(error, cuMemcpyDtoHAsync, to, (CUdeviceptr)from, size, (CUstream)queue);
}

static gboolean copy_plane(CuvDevice *device, CuvQueue *queue, const CuvPlane *to,
                           const CuvPlane *from, GError **error) {
  CUDA_MEMCPY2D request = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = (CUdeviceptr)from->data,
                           .srcPitch = from->stride,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = (CUdeviceptr)to->data,
                           .dstPitch = to->stride,
                           .WidthInBytes = cuv_plane_row_bytes(from),
                           .Height = from->height};
  return CALL(error, cuMemcpy2DAsync, &request, (CUstream)queue);
}

static gboolean clear(CuvDevice *device, CuvQueue *queue, void *memory, gsize size,
                      GError **error) {
  return CALL(error, cuMemsetD8Async, (CUdeviceptr)memory, 0, size, (CUstream)queue);
}

static gboolean unpack(CuvDevice *device, CuvQueue *queue, void *to, const CuvPack *from,
                       GError **error) {
  int64_t threads = from->blocks * CUV_PACK_BLOCK / CUV_UNPACK_GROUP;
  CuvLaunch launch = {cuv_fatbin_unpack, "unpack", cuv_divide_up(threads, CUV_UNPACK_THREADS),
                      CUV_UNPACK_THREADS};
  CuvWorker without_scratch = {.device = device, .queue = queue};
  return cuv_cuda_launch(&without_scratch, &launch, &(CuvUnpackJob){*from, to}, error);
}

const CuvDeviceClass cuv_cuda_device_class = {
    .name = "cuda",
    .finalize = cuv_cuda_device_finalize,
    .allocate = allocate,
    .release = release,
    .queue_new = queue_new,
    .queue_free = queue_free,
    .queue_finish = queue_finish,
    .queue_follow = queue_follow,
    .fence_new = fence_new,
    .fence_free = fence_free,
    .fence_signal = fence_signal,
    .fence_wait = fence_wait,
    .copy = copy,
    .copy_plane = copy_plane,
    .clear = clear,
    .unpack = unpack,
};
