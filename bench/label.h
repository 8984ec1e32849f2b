/* Peers of the labelling. A call's option is the least foreground sample. */
#pragma once

#include "bench/peer.h"

G_BEGIN_DECLS

/* GRAY16_LE to an image of consecutive labels, 8-connected. */
extern const BenchPeer bench_label_npp;
/* Little-endian grey to 8-connected regions with their boxes, areas and centroids. */
extern const BenchPeer bench_label_opencv;

G_END_DECLS
