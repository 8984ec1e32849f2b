/* Runs the chain in a real pipeline. Each camera is an appsrc that gives visiontestsrc's frames,
 * made beforehand in pageable memory. Each sink maps every frame and reads a byte of each page, and
 * the calling thread drains the bus. */
#pragma once

#include <glib.h>

typedef struct {
  const char *backend;
  int width, height;
  int cameras;
  gboolean queues; /* Of 2 buffers, between all elements. */
  int live_fps;    /* 0 is as fast as the chain takes them. */
  int warm_frames; /* For each camera, before those that count. */
  int frames;
  gboolean stock; /* The frames are RGBA in stock CUDA memory, and the sink leaves them there. */
  gboolean polls; /* A live camera does not sleep between frames, so its core stays warm. */
} BenchPlan;

typedef struct {
  double frames_per_second;
  /* From push to sink, and the worst from a frame's due time to the sink. In µs. */
  double median_latency, latency_99, worst_lateness;
  double cores; /* Processor time over wall time. */
  /* In MB, at the end and since the warm-up's end. The device's are beyond the context. */
  double device_memory, device_growth, host_growth;
} BenchOutcome;

/* Starts GStreamer with our plugin, and gives that all threads. */
void bench_prepare_pipelines(void);

gboolean bench_pipeline_run(const BenchPlan *plan, BenchOutcome *outcome, GError **error);
