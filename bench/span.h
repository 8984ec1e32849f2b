/* Times frames between two pads of a playing pipeline. */
#pragma once

#include "bench/report.h"

/* `line` has an element called `first` and one called `last`, with no queue between them. The span
 * is from a frame's leaving the one to its reaching the other. `result` gets the median, and a note
 * of the 99th percentile, over all but the first five frames. */
gboolean bench_span_run(const char *backend, const char *line, BenchResult *result, GError **error);
