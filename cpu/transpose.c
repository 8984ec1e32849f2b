/* A task is a run of the output's tiles. In all but small planes a tile is made piece by piece in a
 * buffer and streamed out, and between those writes the input that comes next is fetched: no
 * prefetcher follows a walk down columns, and reads and writes overlap only if they alternate
 * finely. Bound by memory. */
#include "ops/transpose.h"
#include "cpu/transpose-pixels.h"
#include "ops/cache.h"
#include "ops/threads.h"

enum {
  SWAP_TILE_WIDTH = 256, /* In output pixels. */
  MOST_WIDENING = 4,     /* Of the tiles of a low plane. */
  SWAP_TILE_BANDS = 16,  /* A band takes a cache line of each input row. */
  ROW_TILE_BYTES = 1 << 17,
  ROW_PIECE_BYTES = 12 * CUV_CACHE_LINE,
  LEAST_STREAMED_PLANE = 1 << 18, /* In bytes, as is the next. */
  LEAST_STREAMED_ROW = 4 * CUV_CACHE_LINE,
  BYTES_PER_LANE = 1 << 19,
  TASKS_PER_LANE = 4,
};

typedef struct {
  CuvMove move;
  int tile_width, tile_height, band_height;
  int tiles_across, tiles, tasks;
  bool streams;
} Job;

/* Input that is being fetched, a row whenever enough output has been written. */
typedef struct {
  CuvPlane rest;
  int64_t row_cost, owed; /* In bytes of output. */
} Lookahead;

static CuvMove part_of(const CuvMove *move, int64_t x, int64_t y, int width, int height) {
  CuvRect rect = {x, y, MIN(width, move->out.width - x), MIN(height, move->out.height - y)};
  return cuv_move_crop(move, rect);
}

static CuvMove tile_of(const Job *job, int64_t index) {
  return part_of(&job->move, index % job->tiles_across * job->tile_width,
                 index / job->tiles_across * job->tile_height, job->tile_width, job->tile_height);
}

static Lookahead look_ahead_to(const Job *job, int index, int end) {
  if (index == end)
    return (Lookahead){0};
  CuvPlane in = tile_of(job, index).in;
  /* Of rows that share a line, one is enough. */
  int together = MAX(CUV_CACHE_LINE / ABS(in.stride), 1);
  in.stride *= together;
  in.height /= together;
  return (Lookahead){.rest = in, .row_cost = cuv_plane_row_bytes(&in) * together};
}

CUV_SPECIALISED void fetch_ahead(Lookahead *ahead, int64_t bytes) {
  CuvPlane *rest = &ahead->rest;
  for (ahead->owed += bytes; ahead->owed > 0 && rest->height > 0; rest->height--) {
    cuv_prefetch(rest->data, cuv_plane_row_bytes(rest));
    rest->data += rest->stride;
    ahead->owed -= ahead->row_cost;
  }
}

CUV_SPECIALISED void swap_band(const CuvMove *band, Lookahead *ahead, bool streams, int64_t size) {
  _Alignas(CUV_CACHE_LINE) uint8_t buffer[SWAP_TILE_WIDTH * CUV_CACHE_LINE];
  CuvPlane made = band->out;
  int64_t row_bytes = made.width * size;
  if (streams) {
    made.data = buffer;
    made.stride = cuv_round_up(row_bytes, CUV_CACHE_LINE);
    for (int y = 0; y < made.height; y++)
      cuv_prefetch_for_stream(cuv_plane_row(&band->out, y), row_bytes);
  } else {
    fetch_ahead(ahead, row_bytes * made.height);
  }
  swap_pixels(band->in, made, size);
  for (int y = 0; streams && y < made.height; y++) {
    fetch_ahead(ahead, row_bytes);
    cuv_stream(cuv_plane_row(&band->out, y), cuv_plane_row(&made, y), row_bytes);
  }
}

CUV_SPECIALISED void swap_tiles(const Job *job, int first, int end, int64_t size) {
  Lookahead ahead = look_ahead_to(job, first, end);
  for (int index = first; index < end; index++) {
    fetch_ahead(&ahead, G_MAXINT); /* All that is left of this tile. */
    ahead = look_ahead_to(job, index + 1, end);
    CuvMove tile = tile_of(job, index);
    for (int y = 0; y < tile.out.height; y += job->band_height) {
      CuvMove band = part_of(&tile, 0, y, tile.out.width, job->band_height);
      swap_band(&band, &ahead, job->streams, size);
    }
  }
}

/* Pieces end with the output's cache lines, so they may cut a pixel at both ends. */
CUV_SPECIALISED void stream_row(const CuvMove *tile, int y, int64_t size) {
  const uint8_t *from = cuv_plane_row(&tile->in, y);
  const uint8_t *next = cuv_plane_row(&tile->in, MIN(y + 1, tile->in.height - 1));
  uint8_t *to = cuv_plane_row(&tile->out, y);
  int64_t bytes = tile->out.width * size;
  for (int64_t start = 0, end; start < bytes; start = end) {
    end = MIN(start + ROW_PIECE_BYTES - (int64_t)((uintptr_t)(to + start) % CUV_CACHE_LINE), bytes);
    cuv_prefetch(next + start, end - start);
    if (tile->kind == CUV_MOVE_COPY) {
      cuv_stream(to + start, from + start, end - start);
    } else {
      _Alignas(CUV_CACHE_LINE) uint8_t buffer[ROW_PIECE_BYTES + CUV_CACHE_LINE];
      int64_t first = start / size, last = cuv_divide_up(end, size);
      reverse_pixels(buffer, from + bytes - last * size, last - first, size);
      cuv_stream(to + start, buffer + start % size, end - start);
    }
  }
}

CUV_SPECIALISED void move_rows(CuvMove tile, bool streams, int64_t size) {
  for (int y = 0; y < tile.out.height; y++) {
    uint8_t *to = cuv_plane_row(&tile.out, y), *from = cuv_plane_row(&tile.in, y);
    if (streams)
      stream_row(&tile, y, size);
    else if (tile.kind == CUV_MOVE_COPY)
      memcpy(to, from, tile.out.width * size);
    else
      reverse_pixels(to, from, tile.out.width, size);
  }
}

CUV_SPECIALISED void move_tiles(const Job *job, int64_t task, int64_t size) {
  int first = job->tiles * task / job->tasks, end = job->tiles * (task + 1) / job->tasks;
  if (job->move.kind == CUV_MOVE_SWAP)
    swap_tiles(job, first, end, size);
  else
    for (int index = first; index < end; index++)
      move_rows(tile_of(job, index), job->streams, size);
  cuv_finish_streaming();
}

static void run_task(void *data, int task, int lane) {
  const Job *job = data;
  switch (job->move.in.pixel_bytes) {
  case 1:
    return move_tiles(job, task, 1);
  case 2:
    return move_tiles(job, task, 2);
  case 3:
    return move_tiles(job, task, 3);
  default:
    return move_tiles(job, task, 4);
  }
}

static void choose_tiles(Job *job) {
  int width = job->move.out.width;
  int size = job->move.out.pixel_bytes == 3 ? 4 : job->move.out.pixel_bytes;
  if (job->move.kind != CUV_MOVE_SWAP) {
    job->tile_width = MIN(ROW_TILE_BYTES / size, width);
    job->tile_height = ROW_TILE_BYTES / size / job->tile_width;
    return;
  }
  /* A plane lower than a band leaves room in the buffer for wider tiles. */
  int widest =
      SWAP_TILE_WIDTH * CLAMP(CUV_CACHE_LINE / size / job->move.out.height, 1, MOST_WIDENING);
  int even_share = cuv_divide_up(width, cuv_divide_up(width, widest));
  job->tile_width = cuv_round_up(even_share, CUV_CACHE_LINE);
  /* A narrow band is taller, as far as the buffer allows. */
  int room = widest / (job->streams ? job->tile_width : even_share);
  job->band_height = CUV_CACHE_LINE / size * room;
  job->tile_height = SWAP_TILE_BANDS * job->band_height;
}

static void move_plane(const CuvMove *move) {
  int64_t row_bytes = cuv_plane_row_bytes(&move->out), bytes = row_bytes * move->out.height;
  Job job = {*move, .streams = row_bytes >= LEAST_STREAMED_ROW && bytes >= LEAST_STREAMED_PLANE};
  choose_tiles(&job);
  job.tiles_across = cuv_divide_up(move->out.width, job.tile_width);
  job.tiles = job.tiles_across * cuv_divide_up(move->out.height, job.tile_height);
  int lanes = cuv_lanes_for(bytes, BYTES_PER_LANE);
  job.tasks = lanes == 1 ? 1 : MIN(lanes * TASKS_PER_LANE, job.tiles);
  cuv_parallel_for(job.tasks, lanes, run_task, &job);
}

static gboolean move_planes(CuvWorker *worker, const CuvMove *moves, int n_moves, GError **error) {
  for (int i = 0; i < n_moves; i++)
    move_plane(&moves[i]);
  return TRUE;
}

const struct CuvTransposeSteps CUV_CPU_SYMBOL(transpose) = {move_planes};
