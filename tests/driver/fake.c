#include "tests/driver/fake.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <string.h>

/* No process can reach an address with this bit. */
#define DEVICE_BIT ((CUdeviceptr)1 << 62)

/* What new memory holds. They differ, so that a download that never happened shows. */
enum {
  HOST_FILLER = 0xab,
  DEVICE_FILLER = 0xcd,
};

struct CUevent_st {
  CUstream stream; /* NULL until recorded. */
  guint64 position;
};

/* It waits for `after`, and then copies or clears if it has `to`. */
typedef struct {
  struct CUevent_st after;
  guint8 *to;
  const guint8 *from; /* NULL to clear. */
  gsize size;
  gboolean is_kernel;
} Work;

struct CUstream_st {
  GQueue pending;
  guint64 done;
  int kernels;
};

static GRecMutex lock;
/* Kept for good, since events outlive their streams. */
static GSList *streams;
static int live_objects, most_kernels, calls_until_failure = -1;
static const char *failed_call;
static _Thread_local int pushed_contexts;

#define LOCK G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock)

#define MAY_FAIL                                                                                   \
  LOCK;                                                                                            \
  if (is_time_to_fail(__func__))                                                                   \
  return CUDA_ERROR_UNKNOWN

#define IN_CONTEXT_MAY_FAIL                                                                        \
  g_assert_cmpint(pushed_contexts, ==, 1);                                                         \
  MAY_FAIL

static gboolean is_time_to_fail(const char *call) {
  if (calls_until_failure < 0 || calls_until_failure-- > 0)
    return FALSE;
  failed_call = call;
  return TRUE;
}

void fake_driver_fail_after(int calls) {
  LOCK;
  calls_until_failure = calls;
  failed_call = NULL;
}

const char *fake_driver_failed_call(void) {
  LOCK;
  return failed_call;
}

int fake_driver_live_objects(void) {
  LOCK;
  return live_objects;
}

int fake_driver_most_kernels_queued(void) {
  LOCK;
  return most_kernels;
}

static struct CUevent_st end_of(CUstream stream) {
  return (struct CUevent_st){stream, stream->done + stream->pending.length};
}

static void run_until(struct CUevent_st point) {
  while (point.stream && point.stream->done < point.position) {
    Work *work = g_queue_peek_head(&point.stream->pending);
    run_until(work->after);
    if (work->from)
      memcpy(work->to, work->from, work->size);
    else if (work->to)
      memset(work->to, 0, work->size);
    point.stream->kernels -= work->is_kernel;
    point.stream->done++;
    g_free(g_queue_pop_head(&point.stream->pending));
  }
}

static CUresult enqueue(CUstream stream, Work work) {
  g_queue_push_tail(&stream->pending, g_memdup2(&work, sizeof work));
  return CUDA_SUCCESS;
}

static CUresult count_objects(int change) {
  LOCK;
  live_objects += change;
  return CUDA_SUCCESS;
}

static void *allocate(size_t size, int filler) {
  return memset(g_aligned_alloc(1, size, 256), filler, size);
}

static guint8 *behind(CUdeviceptr address) {
  g_assert_true(address & DEVICE_BIT);
  return (guint8 *)(address ^ DEVICE_BIT);
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
  *pStr = "CUDA_ERROR_UNKNOWN";
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
  *pStr = "as the test asked";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags) {
  MAY_FAIL;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  MAY_FAIL;
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  MAY_FAIL;
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
  MAY_FAIL;
  g_strlcpy(name, "No GPU at all", len);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
  MAY_FAIL;
  *pi = attrib == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 8 : 65536;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  MAY_FAIL;
  *pctx = (CUcontext)&streams;
  return count_objects(1);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return count_objects(-1);
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  pushed_contexts++;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
  pushed_contexts--;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return cuDeviceGet(device, 0);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
  IN_CONTEXT_MAY_FAIL;
  *pp = allocate(bytesize, HOST_FILLER);
  return count_objects(1);
}

/* As the real one does, this waits for all work. */
CUresult cuMemFreeHost(void *p) {
  LOCK;
  for (GSList *node = streams; node; node = node->next)
    run_until(end_of(node->data));
  g_aligned_free(p);
  return count_objects(-1);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
  IN_CONTEXT_MAY_FAIL;
  *dptr = (CUdeviceptr)allocate(bytesize, DEVICE_FILLER) | DEVICE_BIT;
  return count_objects(1);
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return cuMemFreeHost(behind(dptr));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
  IN_CONTEXT_MAY_FAIL;
  return enqueue(hStream, (Work){.to = behind(dstDevice), .from = srcHost, .size = ByteCount});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
  IN_CONTEXT_MAY_FAIL;
  return enqueue(hStream, (Work){.to = dstHost, .from = behind(srcDevice), .size = ByteCount});
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
  IN_CONTEXT_MAY_FAIL;
  for (size_t y = 0; y < pCopy->Height; y++)
    enqueue(hStream, (Work){.to = behind(pCopy->dstDevice + y * pCopy->dstPitch),
                            .from = behind(pCopy->srcDevice + y * pCopy->srcPitch),
                            .size = pCopy->WidthInBytes});
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  IN_CONTEXT_MAY_FAIL;
  return enqueue(hStream, (Work){.to = behind(dstDevice), .size = N});
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
  IN_CONTEXT_MAY_FAIL;
  g_assert_cmpuint(Flags, ==, CU_STREAM_NON_BLOCKING);
  *phStream = g_new0(struct CUstream_st, 1);
  streams = g_slist_prepend(streams, *phStream);
  return count_objects(1);
}

CUresult cuStreamDestroy(CUstream hStream) {
  return count_objects(-1);
}

/* A wait that fails has still ended the work, as a lost context would. */
CUresult cuEventSynchronize(CUevent hEvent) {
  LOCK;
  run_until(*hEvent);
  return is_time_to_fail(__func__) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
  LOCK;
  run_until(end_of(hStream));
  return is_time_to_fail(__func__) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  IN_CONTEXT_MAY_FAIL;
  return enqueue(hStream, (Work){.after = *hEvent});
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
  IN_CONTEXT_MAY_FAIL;
  *phEvent = g_new0(struct CUevent_st, 1);
  return count_objects(1);
}

CUresult cuEventDestroy(CUevent hEvent) {
  g_free(hEvent);
  return count_objects(-1);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  IN_CONTEXT_MAY_FAIL;
  *hEvent = end_of(hStream);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  IN_CONTEXT_MAY_FAIL;
  *module = (CUmodule)image;
  return count_objects(1);
}

CUresult cuModuleUnload(CUmodule hmod) {
  return count_objects(-1);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
  IN_CONTEXT_MAY_FAIL;
  *hfunc = (CUfunction)hmod;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
  IN_CONTEXT_MAY_FAIL;
  *pi = 0;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  IN_CONTEXT_MAY_FAIL;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
  IN_CONTEXT_MAY_FAIL;
  config->hStream->kernels++;
  most_kernels = MAX(most_kernels, config->hStream->kernels);
  return enqueue(config->hStream, (Work){.is_kernel = TRUE});
}
