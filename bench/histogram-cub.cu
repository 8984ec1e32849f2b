/* CUDA 12 makes a macro of this name, which GLib takes for the attribute. */
#pragma push_macro("__noinline__")
#undef __noinline__
#include "bench/histogram.h"
#pragma pop_macro("__noinline__")

#include <cub/device/device_histogram.cuh>

#if BENCH_HAVE_NPP
template <typename Sample>
static cudaError_t count(const BenchCall *call, void *buffer, size_t &size) {
  const CuvPlane &in = call->in.planes[0];
  auto *bins = static_cast<int *>(bench_scratch(call, "cub.bins", call->option * sizeof(int)));
  return cub::DeviceHistogram::HistogramEven(
      buffer, size, reinterpret_cast<const Sample *>(in.data), bins, call->option + 1, 0,
      bench_histogram_range_end(call), in.width, in.height, in.stride,
      static_cast<cudaStream_t>(call->stream));
}

static gboolean measure(const BenchCall *call, GError **error) {
  auto count_bins = call->in.planes[0].pixel_bytes == 1 ? count<uint8_t> : count<uint16_t>;
  size_t size = 0;
  cudaError_t status = count_bins(call, nullptr, size);
  if (status == cudaSuccess)
    status = count_bins(call, bench_scratch(call, "cub.histogram", size), size);
  if (status != cudaSuccess)
    return cuv_fail(error, CUV_ERROR_DEVICE, "HistogramEven: %s", cudaGetErrorString(status));
  return bench_histogram_npp_statistics(call, error);
}

const BenchPeer bench_histogram_cub = {"CUB + NPP", measure};
#endif
