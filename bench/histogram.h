/* Peers of the histogram, for GRAY8 and GRAY16_LE. Each gives the bins, the greatest
 * sample, the mean and the deviation. A call's option is the number of bins. */
#pragma once

#include "bench/peer.h"

G_BEGIN_DECLS

/* The peers' bins reach from 0 to this. */
int bench_histogram_range_end(const BenchCall *call);

/* Queues all but the bins. */
gboolean bench_histogram_npp_statistics(const BenchCall *call, GError **error);

extern const BenchPeer bench_histogram_npp;
/* CUB's bins with NPP's statistics. */
extern const BenchPeer bench_histogram_cub;
extern const BenchPeer bench_histogram_opencv;

G_END_DECLS
