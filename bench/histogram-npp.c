/* NPP's results stay on the device, and nothing waits for them. */
#include "bench/histogram.h"
#include "bench/npp-peer.h"

typedef struct {
  Npp64f mean, deviation;
  Npp16u max;
} Statistics;

/* Calls an NPP function that needs a work buffer, whose size `sizer` gives. */
#define WITH_BUFFER(name, sizer, ...)                                                              \
  (BENCH_NPP_CALL(call, error, sizer, __VA_ARGS__, &size) &&                                       \
   (buffer = bench_scratch(call, name, size)) != NULL)
#define SOURCE (void *)in->data, in->stride, bench_npp_size(in)

#define STATISTICS(type)                                                                           \
  (WITH_BUFFER("npp.max", nppiMaxGetBufferHostSize_##type##_Ctx, bench_npp_size(in)) &&            \
   BENCH_NPP_CALL(call, error, nppiMax_##type##_Ctx, SOURCE, buffer, (void *)&out->max) &&         \
   WITH_BUFFER("npp.mean", nppiMeanStdDevGetBufferHostSize_##type##_Ctx, bench_npp_size(in)) &&    \
   BENCH_NPP_CALL(call, error, nppiMean_StdDev_##type##_Ctx, SOURCE, buffer, &out->mean,           \
                  &out->deviation))

#define BINS(type)                                                                                 \
  (WITH_BUFFER("npp.histogram", nppiHistogramEvenGetBufferSize_##type##_Ctx, bench_npp_size(in),   \
               levels) &&                                                                          \
   BENCH_NPP_CALL(call, error, nppiHistogramEven_##type##_Ctx, SOURCE, bins, levels, 0,            \
                  bench_histogram_range_end(call), buffer))

gboolean bench_histogram_npp_statistics(const BenchCall *call, GError **error) {
  const CuvPlane *in = &call->in.planes[0];
  Statistics *out = bench_scratch(call, "npp.statistics", sizeof *out);
  size_t size;
  Npp8u *buffer;
  return in->pixel_bytes == 1 ? STATISTICS(8u_C1R) : STATISTICS(16u_C1R);
}

static gboolean measure(const BenchCall *call, GError **error) {
  const CuvPlane *in = &call->in.planes[0];
  int levels = call->option + 1;
  Npp32s *bins = bench_scratch(call, "npp.bins", call->option * sizeof *bins);
  size_t size;
  Npp8u *buffer;
  return (in->pixel_bytes == 1 ? BINS(8u_C1R) : BINS(16u_C1R)) &&
         bench_histogram_npp_statistics(call, error);
}

const BenchPeer bench_histogram_npp = {"NPP", measure};
