#include "tests/support/spy.h"

#include "cuda/driver.h"
#include "tests/support/rig.h"

static Spy spy;
static CuvDriver real;

static CUresult allocate_device(CUdeviceptr *address, size_t size) {
  spy.allocations++;
  /* No GPU has this much, so the refusal is the driver's own. */
  return real.cuMemAlloc(address, spy.device_is_full ? (size_t)1 << 42 : size);
}

static CUresult allocate_pinned(void **address, size_t size, unsigned flags) {
  spy.allocations++;
  return real.cuMemHostAlloc(address, size, flags);
}

static CUresult upload(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  spy.bytes_up += size;
  return real.cuMemcpyHtoDAsync(to, from, size, stream);
}

static CUresult download(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  spy.bytes_down += size;
  return real.cuMemcpyDtoHAsync(to, from, size, stream);
}

static CUresult launch(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                       void **extra) {
  CUlaunchConfig changed = *config;
  if (spy.launches_fail)
    changed.blockDimX = 4096;
  return real.cuLaunchKernelEx(&changed, kernel, arguments, extra);
}

Spy *spy_start(void) {
  g_assert_true(cuv_driver_load(NULL));
  if (!real.cuInit)
    real = cuv_driver;
  cuv_driver.cuMemAlloc = allocate_device;
  cuv_driver.cuMemHostAlloc = allocate_pinned;
  cuv_driver.cuMemcpyHtoDAsync = upload;
  cuv_driver.cuMemcpyDtoHAsync = download;
  cuv_driver.cuLaunchKernelEx = launch;
  spy = (Spy){0};
  return &spy;
}

static void pull_frame(Rig *rig, gboolean map_output) {
  if (map_output)
    picture_free(rig_pull(rig));
  else
    gst_buffer_unref(gst_harness_pull(rig->harness));
}

void spy_assert_frugal(const char *chain, gboolean map_output) {
  enum {
    WARM_FRAMES = 12,
    FRAMES = 60
  };
  spy_start();
  g_autoptr(Rig) rig = rig_new("%s", chain);
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 160, 120);
  int warm_allocations = 0;
  for (int frame = 0; frame < FRAMES; frame++) {
    if (frame == WARM_FRAMES)
      warm_allocations = spy.allocations;
    /* From a few regions to thousands, so that scratch cannot get by on following the scene. */
    picture_fill_random(picture, 7000, 9005 + frame * frame / 2);
    g_assert_cmpint(rig_push(rig, picture), ==, GST_FLOW_OK);
    pull_frame(rig, map_output);
    /* A serialised query returns once every queue has let go of the frame. */
    g_autoptr(GstQuery) drain = gst_query_new_drain();
    gst_pad_peer_query(rig->harness->srcpad, drain);
  }
  g_assert_cmpint(warm_allocations, >, 0);
  g_assert_cmpint(spy.allocations, ==, warm_allocations);
  g_assert_cmpuint(spy.bytes_up, ==, FRAMES * picture->block_size);
  g_assert_cmpuint(spy.bytes_down, ==, map_output ? FRAMES * picture->block_size : 0);
}
