/* Peers of the labelling. A call's option is the least foreground sample. */
#pragma once

#include "bench/peer.h"

G_BEGIN_DECLS

/* GRAY16_LE to an image of consecutive labels, 8-connected. */
extern const BenchPeer bench_label_npp;

G_END_DECLS
