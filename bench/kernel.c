#include "bench/kernel.h"

#include "bench/frames.h"
#include "bench/report.h"
#include "bench/timing.h"

#include <math.h>

#define LAUNCH_MICROSECONDS 4.0
#define LAST_COLUMN (BENCH_TABLE_SIZES - 1)

typedef struct {
  BenchKernel kernel;
  BenchSize size;
  BenchBackend backend;
  char **parts; /* Of a mean. */
} KernelRow;

static BenchSize table_size(int column) {
  return (BenchSize[BENCH_TABLE_SIZES]){BENCH_SMALL, BENCH_1080P, BENCH_4K}[column];
}

static gboolean is_size(BenchSize a, BenchSize b) {
  return a.width == b.width && a.height == b.height;
}

static char *row_name(BenchBackend backend, const char *name, BenchSize size) {
  const char *prefix = bench_backend_name(backend);
  if (is_size(size, BENCH_OWN_SIZE))
    return g_strdup_printf("%s/%s", prefix, name);
  if (is_size(size, BENCH_1080P))
    return g_strdup_printf("%s/%s/1080p", prefix, name);
  if (is_size(size, BENCH_4K))
    return g_strdup_printf("%s/%s/4K", prefix, name);
  if (is_size(size, BENCH_8K))
    return g_strdup_printf("%s/%s/8K", prefix, name);
  return g_strdup_printf("%s/%s/%dx%d", prefix, name, size.width, size.height);
}

static int table_column(BenchSize size) {
  int column = 0;
  while (column < LAST_COLUMN && !is_size(size, table_size(column)))
    column++;
  return column;
}

static double gpu_target(const BenchKernel *kernel, int column, double copy) {
  if (kernel->target == 0)
    return kernel->copies * copy;
  if (column == LAST_COLUMN)
    return kernel->target;
  double best = kernel->recorded[column];
  double launching = LAUNCH_MICROSECONDS * MAX(kernel->launches[column], 1);
  return MIN(MAX(best / 2, launching), best);
}

/* `copy` is the time of a copy of the frame. */
static void set_target(const KernelRow *row, double copy, BenchResult *result) {
  const BenchKernel *kernel = &row->kernel;
  if (row->backend != BENCH_CUDA) {
    result->target = MAX(result->peer.value / 2, kernel->copies * copy);
    return;
  }
  int column = table_column(row->size);
  result->recorded = (BenchFigure){kernel->recorded_peer, kernel->recorded[column]};
  result->target = gpu_target(kernel, column, copy);
}

/* A peer that fails is noted, and costs us nothing. */
static void run_peer(const BenchPeer *peer, BenchFrames *frames, BenchResult *result) {
  if (!peer)
    return;
  g_autoptr(GError) error = NULL;
  BenchFigure figure = {peer->name};
  if ((peer->prepare && !peer->prepare(bench_frames_next(frames), &error)) ||
      !bench_time(peer->run, frames, &figure.value, &error)) {
    bench_note(result, "%s: %s", peer->name, error->message);
    return;
  }
  gboolean is_best = result->peer.value == 0 || figure.value < result->peer.value;
  BenchFigure other = is_best ? result->peer : figure;
  if (is_best)
    result->peer = figure;
  if (other.value != 0)
    bench_note(result, "%s %.1f", other.name, other.value);
}

static gboolean time_row(const KernelRow *row, CuvWorker *worker, BenchResult *result,
                         GError **error) {
  const BenchKernel *kernel = &row->kernel;
  BenchFrames frames;
  double copy = 0;
  if (!bench_frames_init(&frames, worker, kernel, row->size, error) ||
      !bench_time(kernel->run, &frames, &result->value, error) ||
      (kernel->copies && !bench_time(bench_copy_frame, &frames, &copy, error)))
    return FALSE;
  result->pixels = kernel->pixels ? kernel->pixels : cuv_plane_pixels(&frames.call.in.planes[0]);
  if (copy != 0)
    bench_note(result, "%.2f × a copy", result->value / copy);

  if (row->backend == BENCH_CUDA)
    for (gsize i = 0; i < G_N_ELEMENTS(kernel->gpu_peers); i++)
      run_peer(kernel->gpu_peers[i], &frames, result);
  else
    run_peer(kernel->cpu_peer, &frames, result);
  set_target(row, copy, result);
  return TRUE;
}

static gboolean compare_with_nearest(const KernelRow *row, BenchResult *result, GError **error) {
  g_autofree char *name = row_name(row->backend, row->kernel.nearest, BENCH_OWN_SIZE);
  const BenchResult *nearest = bench_result(name, error);
  if (!nearest)
    return FALSE;
  if (row->kernel.extra == 0)
    result->against_nearest = result->value / result->pixels / (nearest->value / nearest->pixels);
  else if (row->backend == BENCH_CUDA)
    result->target = nearest->value + row->kernel.extra;
  result->reason = row->kernel.reason;
  return TRUE;
}

static gboolean measure_kernel(gconstpointer data, BenchResult *result, GError **error) {
  const KernelRow *row = data;
  g_autoptr(CuvWorker) worker = bench_worker_new(row->backend, error);
  return worker && time_row(row, worker, result, error) &&
         (!row->kernel.nearest || compare_with_nearest(row, result, error));
}

static gboolean measure_mean(gconstpointer data, BenchResult *result, GError **error) {
  const KernelRow *row = data;
  double root = 1.0 / g_strv_length(row->parts);
  result->value = result->peer.value = 1;
  for (char **part = row->parts; *part; part++) {
    g_autofree char *name = row_name(row->backend, *part, row->size);
    const BenchResult *one = bench_result(name, error);
    if (!one)
      return FALSE;
    result->value *= pow(one->value, root);
    result->peer = (BenchFigure){one->peer.name, result->peer.value * pow(one->peer.value, root)};
    result->pixels = one->pixels;
  }
  set_target(row, 0, result);
  return TRUE;
}

static void add_rows(const BenchKernel *kernel, BenchSize size, const char *const *parts,
                     const char *name) {
  BenchBackend last = kernel->gpu_only ? BENCH_CUDA : BENCH_CPU_ALL;
  for (BenchBackend backend = BENCH_CUDA; backend <= last; backend++) {
    KernelRow *row = g_new(KernelRow, 1);
    *row = (KernelRow){*kernel, size, backend, g_strdupv((char **)parts)};
    row->kernel.nearest = g_strdup(kernel->nearest);
    if (kernel->settings_size > 0)
      row->kernel.settings = g_memdup2(kernel->settings, kernel->settings_size);
    bench_add_row(row_name(backend, name, size), parts ? measure_mean : measure_kernel, row);
  }
}

static void add_table_sizes(const BenchKernel *kernel, const char *const *parts, const char *name) {
  for (int column = 0; column < BENCH_TABLE_SIZES; column++)
    add_rows(kernel, table_size(column), parts, name);
}

void bench_add_kernel(const BenchKernel *kernel, BenchSize size, const char *name, ...) {
  va_list arguments;
  va_start(arguments, name);
  g_autofree char *text = g_strdup_vprintf(name, arguments);
  va_end(arguments);
  add_rows(kernel, size, NULL, text);
}

void bench_add_kernel_sizes(const BenchKernel *kernel, const char *name, ...) {
  va_list arguments;
  va_start(arguments, name);
  g_autofree char *text = g_strdup_vprintf(name, arguments);
  va_end(arguments);
  add_table_sizes(kernel, NULL, text);
}

void bench_add_mean(const BenchKernel *kernel, const char *const *parts, const char *name) {
  add_table_sizes(kernel, parts, name);
}
