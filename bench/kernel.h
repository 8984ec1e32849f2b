/* Rows that time one call into ops/, on frames that are already on the device.
 *
 * To add an operation, put its stem in bench/meson.build and write stem.c with
 *   void bench_add_stem(void);
 * which fills a BenchKernel and adds it, changes a few fields and adds it again, and so on.
 * transpose.c is an example, and peer.h tells how to add peers. Each addition makes the rows
 * cuda/NAME/SIZE, cpu-1/NAME/SIZE (one thread) and cpu-all/NAME/SIZE. */
#pragma once

#include "bench/peer.h"
#include "bench/scenes.h"

#define BENCH_DECLARE_SUITE(stem) void bench_add_##stem(void);
BENCH_SUITES(BENCH_DECLARE_SUITE)

#define BENCH_TINY ((BenchSize){160, 120})
#define BENCH_SMALL ((BenchSize){640, 512})
#define BENCH_1080P ((BenchSize){1920, 1080})
#define BENCH_4K ((BenchSize){3840, 2160})
#define BENCH_8K ((BenchSize){7680, 4320})
#define BENCH_ODD_4K ((BenchSize){3839, 2161})
#define BENCH_TALL ((BenchSize){4, 1336440})
#define BENCH_WIDE ((BenchSize){1336440, 4})
#define BENCH_OWN_SIZE ((BenchSize){0, 0})
#define BENCH_TABLE_SIZES 3

/* The reason for a small frame's row. */
#define BENCH_FIXED_COST "launches and waits take as long at any size"

typedef enum {
  BENCH_OUT_NONE,
  BENCH_OUT_SAME,    /* The input's format and size. */
  BENCH_OUT_SWAPPED, /* The input's format, with width and height exchanged. */
  BENCH_OUT_OTHER,   /* `out_format`, at `out_size` if that is set and else the input's. */
} BenchOutput;

typedef struct {
  BenchFunc run; /* The very call that the element makes. */
  const void *settings;
  gsize settings_size; /* This many bytes are copied, so the settings may be a local. */
  int option;          /* For peers that cannot see the settings' type: a radius, say. */

  BenchScene scene; /* Left empty, it is the gradient. */
  CuvFormat format;
  /* Rows are rounded to 4 bytes, as GStreamer's are. This moves the input's first pixel and
   * lengthens its rows by one unit of the least alignment that planes promise. */
  gboolean unaligned;
  BenchOutput output;
  CuvFormat out_format;
  BenchSize out_size;

  gboolean gpu_only;
  const BenchPeer *gpu_peers[2]; /* The faster is shown, and the other noted. */
  const BenchPeer *cpu_peer;     /* Our target is half its time. */

  /* The best peer on an H100, in µs at the table's three sizes. Any other size takes the last. */
  const char *recorded_peer;
  double recorded[BENCH_TABLE_SIZES];
  /* The GPU target in µs. At 640x512 and 1080p it gives way to half the recorded time, or 4 µs for
   * each of `launches` if that is more, but no more than the recorded time. */
  double target;
  int launches[BENCH_TABLE_SIZES]; /* 0 counts as 1. */
  /* This many times a copy of the frame is the GPU target if there is no other, and on the CPU is
   * an alternative to half the peer's time. */
  double copies;

  /* For an untuned input: the row to compare with, less its back end ("transpose/GRAY16/4K"). */
  const char *nearest;
  const char *reason; /* Why it may be over twice as slow per pixel. */
  double extra;       /* If set, the GPU target is the nearest row's time plus this many µs. */
  int64_t pixels;     /* Those worked on, if not the whole frame. */
} BenchKernel;

/* The name is a printf format. The size is added to it, as 1080p, 4K, 8K or WIDTHxHEIGHT. */
void bench_add_kernel(const BenchKernel *kernel, BenchSize size, const char *name, ...)
    G_GNUC_PRINTF(3, 4);

/* At 640x512, 1080p and 4K. */
void bench_add_kernel_sizes(const BenchKernel *kernel, const char *name, ...) G_GNUC_PRINTF(2, 3);

/* At those sizes, the geometric mean of the rows that `parts` (NULL-terminated, without back end
 * or size) names, and of their peers. Only the recorded times and targets of `kernel` are used. */
void bench_add_mean(const BenchKernel *kernel, const char *const *parts, const char *name);
