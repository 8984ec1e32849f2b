#pragma once

#include "bench/peer.h"

G_BEGIN_DECLS

extern const BenchPeer bench_correct_opencv;

G_END_DECLS
