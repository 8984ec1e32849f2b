#include "ops/scene.h"

#include "ops/sample.h"
#include "ops/threads.h"

#include <glib.h>
#include <math.h>

enum {
  BACKGROUND = 7400,
  BACKGROUND_SLOPE = 40, /* From the top row to the bottom one. */
  OBJECT_RIM = 9150,
  OBJECT_DOME = 100,
  HEATING = 1200,
  HEATING_SECONDS = 4,
  ORBIT_SECONDS = 6,
  /* Only a stuck pixel is this high. */
  STUCK = 16383,
  TASK_PIXELS = 1 << 16,
  LANE_PIXELS = 1 << 17,
};

typedef struct {
  const CuvPlane *plane;
  uint32_t noise_key;
  float noise_scale;
  int rows_per_task;
} Canvas;

/* The last step of MurmurHash3, in which every bit affects every other. */
static inline uint32_t scramble(uint32_t bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6bU;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
  return bits ^ bits >> 16;
}

static uint16_t *pixel_at(const CuvPlane *plane, int64_t x, int64_t y) {
  return (uint16_t *)cuv_plane_row(plane, y) + x;
}

/* The sum of four random bytes is nearly normal, and never beyond 3.5 deviations. */
#define BYTE_SUM_MEAN 510
#define BYTE_SUM_DEVIATION 147.8

static inline uint16_t noisy_sample(const Canvas *canvas, float level, uint32_t index) {
  uint32_t bits = scramble(index * 0x9e3779b9U ^ canvas->noise_key);
  uint32_t pairs = (bits & 0x00ff00ff) + (bits >> 8 & 0x00ff00ff);
  int sum = (pairs & 0xffff) + (pairs >> 16);
  int sample = (int)(level + 0.5F + (sum - BYTE_SUM_MEAN) * canvas->noise_scale);
  return cuv_sample_swap(CLAMP(sample, 0, STUCK - 1), canvas->plane->big_endian);
}

static void draw_background(void *data, int task, int lane) {
  const Canvas canvas = *(const Canvas *)data;
  int width = canvas.plane->width, height = canvas.plane->height;
  int64_t top = (int64_t)task * canvas.rows_per_task;
  for (int64_t y = top; y < MIN(top + canvas.rows_per_task, height); y++) {
    uint16_t *restrict row = pixel_at(canvas.plane, 0, y);
    float level = BACKGROUND + BACKGROUND_SLOPE * ((y + 0.5F) / height - 0.5F);
    for (int x = 0; x < width; x++)
      row[x] = noisy_sample(&canvas, level, y * width + x);
  }
}

static void draw_disc(const Canvas *canvas, double centre_x, double centre_y, double radius,
                      double rim) {
  const CuvPlane *plane = canvas->plane;
  int left = fmax(ceil(centre_x - radius), 0), right = fmin(centre_x + radius, plane->width - 1);
  int top = fmax(ceil(centre_y - radius), 0), bottom = fmin(centre_y + radius, plane->height - 1);
  for (int64_t y = top; y <= bottom; y++)
    for (int64_t x = left; x <= right; x++) {
      double dx = x - centre_x, dy = y - centre_y;
      double height = 1 - (dx * dx + dy * dy) / (radius * radius);
      if (height >= 0)
        *pixel_at(plane, x, y) =
            noisy_sample(canvas, rim + OBJECT_DOME * height, y * plane->width + x);
    }
}

/* Each object circles in its own cell of a grid, so no two ever touch. */
static void draw_objects(const Canvas *canvas, int count, double seconds) {
  int columns = ceil(sqrt(count));
  for (int i = 0; i < count; i++) {
    int column = i % columns, row = i / columns;
    double cell_width = (double)canvas->plane->width / columns;
    double cell_height = (double)canvas->plane->height / cuv_divide_up(count, columns);
    double angle = 2 * G_PI * (seconds / ORBIT_SECONDS + (double)i / count);
    double heat = i == 0 ? HEATING * (1 - cos(2 * G_PI * seconds / HEATING_SECONDS)) / 2 : 0;
    draw_disc(canvas, cell_width * (column + 0.5 + cos(angle) / 4) - 0.5,
              cell_height * (row + 0.5 + sin(angle) / 4) - 0.5,
              fmax(fmin(cell_width, cell_height) / 10, 0.75), OBJECT_RIM + heat);
  }
}

static void draw_stuck_pixels(const CuvScene *scene, const CuvPlane *plane) {
  int64_t pixels = cuv_plane_pixels(plane);
  for (int i = 0; i < MIN(scene->stuck_pixels, pixels); i++) {
    int64_t index = scramble(scramble(~scene->seed) + i) % pixels;
    while (cuv_sample_get(plane, index % plane->width, index / plane->width) == STUCK)
      index = (index + 1) % pixels;
    cuv_sample_set(plane, index % plane->width, index / plane->width, STUCK);
  }
}

void cuv_scene_draw(const CuvScene *scene, uint64_t frame, double seconds, const CuvPlane *plane) {
  Canvas canvas = {.plane = plane,
                   .noise_key = scramble(scramble(scene->seed + 1) + frame),
                   .noise_scale = scene->noise / BYTE_SUM_DEVIATION,
                   .rows_per_task = cuv_divide_up(TASK_PIXELS, plane->width)};
  cuv_parallel_for(cuv_divide_up(plane->height, canvas.rows_per_task),
                   cuv_lanes_for(cuv_plane_pixels(plane), LANE_PIXELS), draw_background, &canvas);
  draw_objects(&canvas, scene->objects, seconds);
  draw_stuck_pixels(scene, plane);
}
