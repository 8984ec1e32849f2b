/* Bound by reading the samples. */
#include "ops/pack.h"

#include "ops/cache.h"
#include "ops/threads.h"

#include <stdatomic.h>

enum {
  TASK_BLOCKS = 512,
  /* The hardware stops fetching ahead at the end of each page, so a group of pages is read at
   * once, while the next group is fetched. */
  PAGE_BLOCKS = 4096 / (CUV_PACK_BLOCK * sizeof(uint16_t)),
  GROUP_BLOCKS = 4 * PAGE_BLOCKS,
};

G_STATIC_ASSERT(CUV_PACK_BLOCK == CUV_CACHE_LINE);

typedef uint16_t Sample __attribute__((aligned(1), may_alias));

typedef struct {
  CuvPack pack;
  const Sample *samples;
  atomic_int wide;
} Job;

/* Returns whether the block is narrow. */
CUV_SPECIALISED bool find_steps(uint8_t *restrict line, const Sample *restrict block) {
  uint16_t all_bits = 0;
  for (int i = 0; i < CUV_PACK_BLOCK; i++) {
    uint16_t step = block[i] - block[i - 1] + CUV_PACK_BIAS;
    all_bits |= step;
    line[i] = step;
  }
  return all_bits <= UINT8_MAX;
}

CUV_SPECIALISED void stream_bytes(uint8_t *to, const Sample *block, int shift) {
  uint8_t line[CUV_PACK_BLOCK];
  for (int i = 0; i < CUV_PACK_BLOCK; i++)
    line[i] = block[i] >> shift;
  cuv_stream_line(to, line);
}

/* Returns the head. Any wide block gets CUV_PACK_WIDE for now. */
CUV_SPECIALISED uint32_t pack_block(uint8_t *to, const Sample *block, bool is_first) {
  const Sample *ahead = block + (int64_t)GROUP_BLOCKS * CUV_PACK_BLOCK;
  __builtin_prefetch(ahead, 0, 2);
  __builtin_prefetch(ahead + CUV_PACK_BLOCK / 2, 0, 2);
  uint8_t line[CUV_PACK_BLOCK];
  if (is_first || !find_steps(line, block)) {
    stream_bytes(to, block, 0);
    return CUV_PACK_WIDE;
  }
  cuv_stream_line(to, line);
  return block[-1];
}

static void add_spare_lines(Job *job, const Sample *samples, uint32_t *heads, int wide) {
  int next = atomic_fetch_add(&job->wide, wide), end = next + wide;
  if (end > cuv_pack_most_wide(&job->pack))
    return;
  for (int64_t i = 0; next < end; i++) {
    if (heads[i] == CUV_PACK_WIDE) {
      stream_bytes(cuv_pack_spare_line(&job->pack, next), samples + i * CUV_PACK_BLOCK, 8);
      heads[i] += next++;
    }
  }
}

static void pack_part(void *data, int task, int lane) {
  Job *job = data;
  const CuvPack pack = job->pack;
  if (atomic_load(&job->wide) > cuv_pack_most_wide(&pack))
    return;
  int64_t first = (int64_t)task * TASK_BLOCKS, count = MIN(TASK_BLOCKS, pack.blocks - first);
  const Sample *samples = job->samples + first * CUV_PACK_BLOCK;
  uint32_t heads[TASK_BLOCKS];
  int wide = 0;
  for (int64_t group = 0; group < count; group += GROUP_BLOCKS)
    for (int64_t start = group; start < group + PAGE_BLOCKS; start++)
      for (int64_t i = start; i < MIN(group + GROUP_BLOCKS, count); i += PAGE_BLOCKS) {
        heads[i] = pack_block(cuv_pack_line(&pack, first + i), samples + i * CUV_PACK_BLOCK,
                              first + i == 0);
        wide += heads[i] == CUV_PACK_WIDE;
      }
  if (wide > 0)
    add_spare_lines(job, samples, heads, wide);
  cuv_stream((uint8_t *)(cuv_pack_heads(&pack) + first), (uint8_t *)heads, count * sizeof *heads);
  cuv_finish_streaming();
}

gsize cuv_pack(const CuvPack *pack, const guint8 *samples, int n_lanes) {
  Job job = {*pack, (const Sample *)samples};
  cuv_parallel_for(cuv_divide_up(pack->blocks, TASK_BLOCKS), n_lanes, pack_part, &job);
  return job.wide > cuv_pack_most_wide(pack) ? 0 : cuv_pack_size(pack, job.wide);
}
