/* Times frames between two pads of a playing pipeline. */
#pragma once

#include <glib.h>

/* In µs. */
typedef struct {
  double median, percentile_99;
} BenchSpan;

/* `line` has an element called `first` and one called `last`, with no queue between them. The span
 * is from a frame's leaving the one to its reaching the other. */
gboolean bench_span_run(const char *backend, const char *line, BenchSpan *span, GError **error);
