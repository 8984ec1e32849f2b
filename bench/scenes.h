/* What the benchmark's frames show. Each is painted once for a format and size, and kept. */
#pragma once

#include "tests/support/picture.h"

typedef struct {
  int width, height; /* 0 for a real frame's own size. */
} BenchSize;

typedef struct {
  void (*paint)(Picture *picture, const int *arguments);
  int arguments[2];
  /* In place of `paint`: a PNG in CUV_TEST_DATA, repeated to fill the frame. Its values are kept,
   * so the format has the file's depth, or is of the RGB family for a colour file. */
  const char *file;
} BenchScene;

/* A 16-bit sensor's frame in CUV_TEST_DATA. */
typedef struct {
  const char *name, *file;
  int threshold;     /* The least sample of its subject. */
  gboolean is_small; /* Far smaller than 640x512. */
  BenchSize size;    /* Set if the file is a stack of frames. */
} BenchSensorFrame;

/* Ends with a frame that has no name. */
extern const BenchSensorFrame bench_sensor_frames[];

/* GRAY16 is a gradient near 7800 with noise of sigma 20. Each channel of the other formats has a
 * gradient of its own with noise of sigma 4. */
void bench_paint_gradient(Picture *picture, const int *arguments);

/* Grey or luma samples spread evenly from arguments[0] to arguments[1], which may be equal. */
void bench_paint_uniform(Picture *picture, const int *arguments);

/* A width of 0 asks for the file's own size. A missing file is G_FILE_ERROR_NOENT. */
const Picture *bench_scene_picture(const BenchScene *scene, CuvFormat format, int width, int height,
                                   GError **error);
