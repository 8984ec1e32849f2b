/* Peers of the bilateral filter. A call's option is the radius. */
#pragma once

#include "bench/peer.h"

/* In counts. Peers have no automatic setting, and this is near what ours gives on the gradient. */
#define BENCH_BILATERAL_SIGMA_COLOR 40.0F

G_BEGIN_DECLS

/* Grey, and RGB without alpha. */
extern const BenchPeer bench_bilateral_npp;
/* Grey and the RGB family, as float32, which is all that it takes above 8 bits. The conversion is
 * not timed. Its window is a disc, with a half to three quarters of our taps. */
extern const BenchPeer bench_bilateral_opencv;

G_END_DECLS
