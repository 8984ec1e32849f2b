/* What NPP peers share. */
#pragma once

#include "bench/peer.h"

#include <npp.h>

NppStreamContext bench_npp_context(const BenchCall *call);

/* Warnings, which are positive, pass. */
gboolean bench_npp_check(NppStatus status, const char *function, GError **error);

/* Calls a _Ctx function, adding the context as its last argument. */
#define BENCH_NPP_CALL(call, error, function, ...)                                                 \
  bench_npp_check(function(__VA_ARGS__, bench_npp_context(call)), #function, error)

static inline NppiSize bench_npp_size(const CuvPlane *plane) {
  return (NppiSize){plane->width, plane->height};
}
