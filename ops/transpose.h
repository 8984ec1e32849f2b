/* Turns and mirrors a frame. Each plane is moved on its own, a pixel at a time. */
#pragma once

#include "ops/image.h"
#include "ops/orientation.h"
#include "ops/transpose-move.h"
#include "ops/worker.h"

/* `out` has the format of `in` and the turned size, and does not overlap it. */
gboolean cuv_transpose(CuvWorker *worker, CuvOrientation orientation, const CuvImage *in,
                       const CuvImage *out, GError **error);

struct CuvTransposeSteps {
  gboolean (*move)(CuvWorker *worker, const CuvMove *moves, int n_moves, GError **error);
};
