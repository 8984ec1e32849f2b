/* The benchmark's rows, whatever they measure, and the table that shows them. */
#pragma once

#include <glib.h>

typedef struct {
  const char *name;
  double value; /* 0 if there is none. */
} BenchFigure;

/* All figures are in `unit`. One that is left at 0 is not shown, unless it is `value`. */
typedef struct {
  const char *unit;
  gboolean higher_is_better;
  double value;
  BenchFigure peer;     /* Run beside us. */
  BenchFigure recorded; /* The best peer on an H100. */
  double target;
  double pixels;
  double against_nearest; /* Time per pixel, over that of the nearest tuned row. */
  const char *reason;     /* Why that may be above 2. */
  GString *note;
} BenchResult;

/* Fills `result`, whose unit starts as µs. An error skips the row if it is CUV_ERROR_NO_GPU or
 * G_FILE_ERROR_NOENT, and otherwise fails the run. */
typedef gboolean (*BenchMeasure)(gconstpointer data, BenchResult *result, GError **error);

/* Takes `name`, such as "cuda/transpose/GRAY16/4K". `data` lasts for the whole run. */
void bench_add_row(char *name, BenchMeasure measure, gconstpointer data);

/* Measures the row the first time that it is asked for, selected or not. */
const BenchResult *bench_result(const char *name, GError **error);

void bench_note(BenchResult *result, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef enum {
  BENCH_MARKDOWN,
  BENCH_TSV,
  BENCH_NAMES
} BenchStyle;

/* Measures and prints the rows that match any of `globs`, or all if there is none. Returns FALSE
 * if a row failed or a glob matched nothing. */
gboolean bench_report(const char *const *globs, BenchStyle style);
