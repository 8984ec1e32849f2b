/* The whole chain in real pipelines, beside what this machine's bus can carry. */
#include "bench/gpu.h"
#include "bench/kernel.h"
#include "bench/pipeline.h"
#include "bench/report.h"

typedef enum {
  RATE,
  MEDIAN_LATENCY,
  LATENCY_99,
  WORST_LATENESS,
  DEVICE_MEMORY, /* This and the rest are in MB. */
  DEVICE_GROWTH,
  HOST_GROWTH,
} Figure;

typedef struct {
  const char *name;
  Figure figure;
  double target;
  const BenchPlan *plan;
} Row;

enum {
  LIVE_FPS = 60,
  MOST_WARM_FRAMES = 3000,
};

#define QUEUED(name, columns, lines, counted)                                                      \
  .backend = (name), .width = (columns), .height = (lines), .cameras = 1, .queues = TRUE,          \
  .warm_frames = MIN((counted) / 5, MOST_WARM_FRAMES), .frames = (counted)

#define LIVE(n_cameras, warm, counted)                                                             \
  .backend = "cuda", .width = 640, .height = 512, .cameras = (n_cameras), .live_fps = LIVE_FPS,    \
  .warm_frames = (warm), .frames = (counted)

#define PLAN(...) (&(const BenchPlan){__VA_ARGS__})

/* Rows that share a plan share its run. */
static const BenchPlan queued_4k = {QUEUED("cuda", 3840, 2160, 1500)};
static const BenchPlan tenth_of_4k = {QUEUED("cuda", 1214, 683, 4000)};
static const BenchPlan endurance = {QUEUED("cuda", 3840, 2160, 100000)};
static const BenchPlan million = {QUEUED("cuda", 160, 120, 1000000)};
static const BenchPlan one_camera = {LIVE(1, 20, 300)};

static const Row rows[] = {
    {"cuda/chain/queues/640x512", RATE, 0, PLAN(QUEUED("cuda", 640, 512, 8000))},
    {"cuda/chain/queues/1214x683", RATE, 0, &tenth_of_4k},
    {"cuda/chain/queues/1080p", RATE, 8000, PLAN(QUEUED("cuda", 1920, 1080, 5000))},
    {"cuda/chain/queues/4K", RATE, 2500, &queued_4k},
    {"cuda/chain/queues/3839x2161", RATE, 0, PLAN(QUEUED("cuda", 3839, 2161, 600))},
    {"cuda/chain/queues/8K", RATE, 0, PLAN(QUEUED("cuda", 7680, 4320, 250))},
    {"cuda/chain/queues-stock-RGBA/4K", RATE, 0,
     PLAN(QUEUED("cuda", 3840, 2160, 1000), .stock = TRUE)},
    {"cuda/chain/latency-median/640x512", MEDIAN_LATENCY, 300, &one_camera},
    {"cuda/chain/latency-99th/640x512", LATENCY_99, 600, &one_camera},
    {"cuda/chain/latency-median-polling/640x512", MEDIAN_LATENCY, 0,
     PLAN(LIVE(1, 20, 100), .polls = TRUE)},
    {"cuda/chain/128-cameras-worst-delay/640x512", WORST_LATENESS, 1e6 / LIVE_FPS,
     PLAN(LIVE(128, 6, 180))},
    {"cuda/chain/memory/3840x2160", DEVICE_MEMORY, 500, &queued_4k},
    {"cuda/chain/memory/1214x683", DEVICE_MEMORY, 0, &tenth_of_4k},
    {"cuda/endurance/rate/4K", RATE, 2500, &endurance},
    {"cuda/endurance/memory/4K", DEVICE_MEMORY, 500, &endurance},
    /* Over 100,000 frames 1 MB is 10 bytes each, which is less than any allocation. */
    {"cuda/endurance/device-growth/4K", DEVICE_GROWTH, 1, &endurance},
    {"cuda/endurance/process-growth/4K", HOST_GROWTH, 1, &endurance},
    {"cuda/million-frames/device-growth/160x120", DEVICE_GROWTH, 1, &million},
    {"cuda/million-frames/process-growth/160x120", HOST_GROWTH, 1, &million},
    {"cpu-all/chain/queues/640x512", RATE, 0, PLAN(QUEUED("cpu", 640, 512, 1000))},
    {"cpu-all/chain/queues/1080p", RATE, 0, PLAN(QUEUED("cpu", 1920, 1080, 300))},
    {"cpu-all/chain/queues/4K", RATE, 0, PLAN(QUEUED("cpu", 3840, 2160, 100))},
};

typedef struct {
  CuvWorker *worker;
  void *host, *device;
} Lane;

static gboolean open_lane(Lane *lane, CuvDevice *gpu, gsize size, GError **error) {
  return (lane->worker = cuv_worker_new(gpu, error)) &&
         (lane->host = cuv_worker_scratch(lane->worker, "host", CUV_SIDE_HOST, size, error)) &&
         (lane->device =
              cuv_worker_scratch(lane->worker, "device", CUV_SIDE_DEVICE, size, error)) &&
         cuv_worker_finish(lane->worker, error);
}

/* Frames a second that go up and down at once, from pinned memory and with no work. */
static gboolean measure_bus(gsize size, double *rate, GError **error) {
  enum {
    COPIES = 100
  };
  CuvDevice *gpu = bench_gpu_open(error);
  Lane up = {0}, down = {0};
  gboolean copied = gpu && open_lane(&up, gpu, size, error) && open_lane(&down, gpu, size, error);
  gint64 start = g_get_monotonic_time();
  for (int i = 0; copied && i < COPIES; i++)
    copied =
        gpu->class->copy(gpu, up.worker->queue, CUV_COPY_UPLOAD, up.device, up.host, size, error) &&
        gpu->class->copy(gpu, down.worker->queue, CUV_COPY_DOWNLOAD, down.host, down.device, size,
                         error);
  copied = copied && cuv_worker_finish(up.worker, error) && cuv_worker_finish(down.worker, error);
  *rate = (double)COPIES * G_USEC_PER_SEC / (g_get_monotonic_time() - start);
  g_clear_pointer(&up.worker, cuv_worker_free);
  g_clear_pointer(&down.worker, cuv_worker_free);
  return copied;
}

static const BenchOutcome *outcome_of(const BenchPlan *plan, GError **error) {
  static BenchOutcome outcomes[G_N_ELEMENTS(rows)];
  gsize first = 0;
  while (rows[first].plan != plan)
    first++;
  gboolean has_run = outcomes[first].frames_per_second > 0;
  return has_run || bench_pipeline_run(plan, &outcomes[first], error) ? &outcomes[first] : NULL;
}

static gboolean compare_with_bus(const BenchPlan *plan, BenchResult *result, GError **error) {
  if (plan->stock || g_str_equal(plan->backend, "cpu"))
    return TRUE;
  double limit;
  if (!measure_bus((gsize)plan->width * plan->height * 2, &limit, error))
    return FALSE;
  bench_note(result, "%.0f%% of this bus's %.0f", 100 * result->value / limit, limit);
  return TRUE;
}

static double value_of(Figure figure, const BenchOutcome *outcome) {
  const double values[] = {
      [RATE] = outcome->frames_per_second,
      [MEDIAN_LATENCY] = outcome->median_latency,
      [LATENCY_99] = outcome->latency_99,
      [WORST_LATENESS] = outcome->worst_lateness,
      [DEVICE_MEMORY] = outcome->device_memory,
      [DEVICE_GROWTH] = MAX(0, outcome->device_growth),
      [HOST_GROWTH] = MAX(0, outcome->host_growth),
  };
  return values[figure];
}

static gboolean measure_row(gconstpointer data, BenchResult *result, GError **error) {
  const Row *row = data;
  const BenchOutcome *outcome = outcome_of(row->plan, error);
  if (!outcome)
    return FALSE;
  result->target = row->target;
  result->value = value_of(row->figure, outcome);
  if (row->figure >= DEVICE_MEMORY) {
    result->unit = "MB";
    return TRUE;
  }
  bench_note(result, "%.2f cores", outcome->cores);
  if (row->figure != RATE)
    return TRUE;
  result->unit = "frames/s";
  result->higher_is_better = TRUE;
  return compare_with_bus(row->plan, result, error);
}

void bench_add_chain(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
    bench_add_row(g_strdup(rows[i].name), measure_row, &rows[i]);
}
