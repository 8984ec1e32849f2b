/* Which pixels are foreground, written plainly: limits, automatic cuts, opening and closing. */
#pragma once

#include "ops/label.h"

/* A number for each pixel, in raster order. */
typedef struct {
  int width, height;
  int *cells;
} Grid;

static inline Grid grid_new(int width, int height) {
  return (Grid){width, height, g_new0(int, (gsize)width *height)};
}

static inline int *grid_cell(Grid grid, int x, int y) {
  return &grid.cells[(gsize)y * grid.width + x];
}

static inline gboolean grid_contains(Grid grid, int x, int y) {
  return x >= 0 && y >= 0 && x < grid.width && y < grid.height;
}

static inline int grid_get(Grid grid, int x, int y, int outside) {
  return grid_contains(grid, x, y) ? *grid_cell(grid, x, y) : outside;
}

#define UNMEASURED (-1)

/* 1 on the foreground and 0 elsewhere, for the `samples` at `result->rect` of `frame`, of which
 * some may be UNMEASURED. Sets the two thresholds in `result`. */
Grid reference_foreground(const CuvLabelSettings *settings, const CuvImage *frame, Grid samples,
                          CuvLabels *result);
