/* Each lane counts every sample value in tables of its own, which are then added up. Bound by one
 * increment in memory for each sample. */
#include "ops/histogram.h"
#include "cpu/prefetch.h"
#include "cpu/vector.h"
#include "ops/threads.h"

#include <string.h>

enum {
  RUN_SAMPLES = 512,
  TASK_SAMPLES = 1 << 15,
  LANE_SAMPLES = 1 << 17,
  /* Neighbours are often equal, and an increment has to wait for the last one of its counter. */
  TABLES = 4,
  /* Keeps a value's counters in different cache sets. */
  TABLE_LENGTH = CUV_SAMPLE_VALUES + 272,
  STEP_SAMPLES = 8,
  LEAST_STRETCH = 16,      /* Of a mask, on average, that is worth moving whole. */
  SCATTERED_VALUES = 1024, /* A run that spans more is scattered. */
  /* From here on, counting pairs repays the splitting of their counts. */
  PAIRING_LANE_SAMPLES = 1 << 19,
  MERGE_TASK_VALUES = 1024,
  MERGE_LANE_COUNTERS = 1 << 16,
};

/* All zero between frames. */
typedef struct {
  _Alignas(CUV_CACHE_LINE) CuvExtremes extremes;
  _Alignas(CUV_CACHE_LINE) uint32_t tables[TABLES][TABLE_LENGTH];
  uint32_t unpaired[UINT8_MAX + 1]; /* Single samples, while the tables count pairs. */
} Lane;

typedef struct {
  CuvHistogramSummary summary;
  uint32_t counts[CUV_SAMPLE_VALUES]; /* Zero between frames. */
  uint32_t below[CUV_SAMPLE_VALUES + 1], places[CUV_VALUE_GROUPS + 1];
  uint32_t bins[CUV_HISTOGRAM_MAX_BINS], outline[CUV_HISTOGRAM_OUTLINE_BINS];
} Totals;

typedef struct {
  const CuvHistogramJob *job;
  Lane *lanes;
  int n_lanes;
  bool in_pairs; /* Two 8-bit neighbours are counted as one 16-bit value. */
  int64_t lead;  /* How far ahead to fetch, in bytes. */
  Totals *totals;
} Counting;

CUV_SPECIALISED void unpack_as(const Counting *counting, uint32_t index, int count,
                               uint16_t *restrict run, int pixel_bytes, bool big_endian,
                               bool in_pairs) {
  const CuvPlane samples = counting->job->samples;
  const int64_t lead = counting->lead;
  bool is_tight = cuv_plane_is_tight(&samples);
  int64_t x = index % samples.width;
  for (int64_t y = index / samples.width, done = 0; done < count; y++, x = 0) {
    int length = is_tight ? count : MIN(count - done, samples.width - x);
    CuvPlane row = {cuv_plane_row(&samples, y) + x * pixel_bytes, .pixel_bytes = pixel_bytes,
                    .big_endian = big_endian};
    cuv_prefetch_soon((uintptr_t)row.data + lead, length * pixel_bytes);
    if (in_pairs)
      memcpy((uint8_t *)run + done, row.data, length);
    else
      for (int i = 0; i < length; i++)
        run[done + i] = cuv_sample_get(&row, i, 0);
    done += length;
  }
}

/* Copies the samples from `index` on, in raster order. To be counted in pairs, they stay bytes. */
static void unpack(const Counting *counting, uint32_t index, int count, uint16_t *run) {
  if (counting->in_pairs)
    unpack_as(counting, index, count, run, 1, false, true);
  else if (counting->job->samples.pixel_bytes == 1)
    unpack_as(counting, index, count, run, 1, false, false);
  else if (counting->job->samples.big_endian)
    unpack_as(counting, index, count, run, 2, true, false);
  else
    unpack_as(counting, index, count, run, 2, false, false);
}

CUV_SPECIALISED void count_in_tables(Lane *lane, const uint16_t *run, int count, int tables) {
  const uint16_t *end = run + count;
  for (; end - run >= STEP_SAMPLES; run += STEP_SAMPLES)
    for (int i = 0; i < STEP_SAMPLES; i++)
      lane->tables[i % tables][run[i]]++;
  for (; run < end; run++)
    lane->tables[0][*run]++;
}

static bool repeats_often(const uint16_t *run, int count) {
  uint16_t repeats = 0;
  for (int i = 1; i < count; i++)
    repeats += run[i] == run[i - 1];
  return repeats > count / 8;
}

/* Scattered values would crowd the cache if each had several counters. */
static void count_values(Lane *lane, const uint16_t *run, int count, bool scattered) {
  if (scattered && !repeats_often(run, count))
    count_in_tables(lane, run, count, 1);
  else
    count_in_tables(lane, run, count, TABLES);
}

static void count_run(Lane *lane, const uint16_t *run, int count, uint32_t index) {
  uint16_t min = UINT16_MAX, max = 0;
  for (int i = 0; i < count; i++) {
    min = MIN(min, run[i]);
    max = MAX(max, run[i]);
  }
  cuv_note_extremes(&lane->extremes, cuv_extremes_of_run(min, max, index));
  if (min == max)
    lane->tables[0][min] += count;
  else
    count_values(lane, run, count, max - min > SCATTERED_VALUES);
}

/* This halves the increments. */
static void count_run_in_pairs(Lane *lane, const uint16_t *pairs, int count, uint32_t index) {
  const uint8_t *run = (const uint8_t *)pairs;
  uint8_t min = UINT8_MAX, max = 0;
  for (int i = 0; i < count; i++) {
    min = MIN(min, run[i]);
    max = MAX(max, run[i]);
  }
  cuv_note_extremes(&lane->extremes, cuv_extremes_of_run(min, max, index));
  if (min == max) {
    lane->unpaired[min] += count;
    return;
  }
  lane->unpaired[run[count - 1]] += count % 2;
  count_values(lane, pairs, count / 2, true);
}

/* Moves the measured samples to the front, a stretch at a time, and gives their number. */
static int keep_stretches(const uint8_t *mask, uint16_t *run, int count) {
  int kept = 0;
  const uint8_t *end = mask + count;
  for (const uint8_t *first = mask; (first = memchr(first, 255, end - first));) {
    const uint8_t *gap = memchr(first, 0, end - first);
    int length = (gap ? gap : end) - first;
    memmove(run + kept, run + (first - mask), length * sizeof *run);
    kept += length;
    first += length;
  }
  return kept;
}

static int keep_measured(const uint8_t *mask, uint16_t *run, int count) {
  uint16_t edges = 0;
  for (int i = 1; i < count; i++)
    edges += mask[i] != mask[i - 1];
  if (edges <= count / LEAST_STRETCH)
    return keep_stretches(mask, run, count);
  int kept = 0;
  for (int i = 0; i < count; i++) {
    run[kept] = run[i];
    kept += mask[i] & 1;
  }
  return kept;
}

static void count_task(void *data, int task, int lane) {
  const Counting *counting = data;
  int64_t first = (int64_t)task * TASK_SAMPLES;
  int64_t end = MIN(first + TASK_SAMPLES, cuv_plane_pixels(&counting->job->samples));
  _Alignas(CUV_CACHE_LINE) uint16_t run[RUN_SAMPLES] = {0};
  for (int64_t index = first; index < end; index += RUN_SAMPLES) {
    int count = MIN(RUN_SAMPLES, end - index);
    unpack(counting, index, count, run);
    if (counting->job->mask)
      count = keep_measured(counting->job->mask + index, run, count);
    if (counting->in_pairs)
      count_run_in_pairs(&counting->lanes[lane], run, count, index);
    else if (count > 0)
      count_run(&counting->lanes[lane], run, count, index);
  }
}

/* Turns one lane's counts of pairs into counts of samples. */
static void split_pairs_task(void *data, int task, int unused) {
  Lane *lane = &((const Counting *)data)->lanes[task];
  int64_t first = cuv_least_sample(lane->extremes), last = cuv_greatest_sample(lane->extremes);
  for (int table = 0; table < TABLES; table++) {
    for (int64_t right = first; right <= last; right++) {
      uint32_t *pairs = &lane->tables[table][right << 8], total = 0;
      for (int64_t left = first; left <= last; left++) {
        total += pairs[left];
        lane->unpaired[left] += pairs[left];
        pairs[left] = 0;
      }
      lane->unpaired[right] += total;
    }
  }
  memcpy(lane->tables[0], lane->unpaired, sizeof lane->unpaired);
  memset(lane->unpaired, 0, sizeof lane->unpaired);
}

static uint32_t find_sample(const CuvHistogramJob *job, uint32_t sample, uint32_t index) {
  while (cuv_sample_at_index(&job->samples, index) != sample || !cuv_is_measured(job, index))
    index++;
  return index;
}

static void merge_extremes(const Counting *counting, CuvHistogramSummary *summary) {
  CuvExtremes all = {0};
  for (int i = 0; i < counting->n_lanes; i++)
    cuv_note_extremes(&all, counting->lanes[i].extremes);
  summary->min = cuv_least_sample(all);
  summary->max = cuv_greatest_sample(all);
  summary->min_index = find_sample(counting->job, summary->min, cuv_key_index(all.least));
  summary->max_index = find_sample(counting->job, summary->max, cuv_key_index(all.greatest));
}

/* Moves the lanes' counts of the task's values into the totals. */
static void merge_task(void *data, int task, int unused) {
  const Counting *counting = data;
  int64_t first = counting->totals->summary.min + (int64_t)task * MERGE_TASK_VALUES;
  uint32_t *restrict merged = counting->totals->counts;
  int64_t end = MIN(first + MERGE_TASK_VALUES, counting->totals->summary.max + 1);
  for (Lane *lane = counting->lanes; lane < counting->lanes + counting->n_lanes; lane++) {
    int64_t lane_first = MAX(first, cuv_least_sample(lane->extremes));
    int64_t lane_end = MIN(end, cuv_greatest_sample(lane->extremes) + 1);
    for (int64_t value = lane_first; value < lane_end; value++)
      for (int table = 0; table < TABLES; table++) {
        merged[value] += lane->tables[table][value];
        lane->tables[table][value] = 0;
      }
  }
}

static void count_samples(Counting *counting) {
  CuvHistogramSummary *summary = &counting->totals->summary;
  cuv_parallel_for(cuv_divide_up(cuv_plane_pixels(&counting->job->samples), TASK_SAMPLES),
                   counting->n_lanes, count_task, counting);
  if (counting->in_pairs)
    cuv_parallel_for(counting->n_lanes, counting->n_lanes, split_pairs_task, counting);
  merge_extremes(counting, summary);
  int64_t values = summary->max - summary->min + 1;
  int merging_lanes = cuv_lanes_for(values * TABLES * counting->n_lanes, MERGE_LANE_COUNTERS);
  cuv_parallel_for(cuv_divide_up(values, MERGE_TASK_VALUES), MIN(merging_lanes, counting->n_lanes),
                   merge_task, counting);
  for (int i = 0; i < counting->n_lanes; i++)
    counting->lanes[i].extremes = (CuvExtremes){0};
}

static bool is_occupied(const Totals *totals, uint32_t group) {
  if (group < totals->summary.min / CUV_GROUP_VALUES ||
      group > totals->summary.max / CUV_GROUP_VALUES)
    return false;
  uint32_t any = 0;
  for (int i = 0; i < CUV_GROUP_VALUES; i++)
    any |= totals->counts[(size_t)group * CUV_GROUP_VALUES + i];
  return any != 0;
}

/* Turns the counts into running ones and the summary's sums. */
static void accumulate(Totals *totals) {
  uint64_t sum = 0, sum_of_squares = 0;
  uint32_t so_far = 0, stored = 0;
  for (uint64_t group = 0; group <= CUV_VALUE_GROUPS; group++) {
    bool occupied = is_occupied(totals, group);
    totals->places[group] = cuv_group_place(stored / CUV_GROUP_VALUES, occupied);
    for (int i = 0; occupied && i < CUV_GROUP_VALUES; i++) {
      uint64_t value = group * CUV_GROUP_VALUES + i, count = totals->counts[value];
      totals->counts[value] = 0;
      totals->below[stored++] = so_far;
      so_far += count;
      sum += value * count;
      sum_of_squares += value * count * value;
    }
  }
  totals->below[stored] = so_far;
  totals->summary.sum = sum;
  totals->summary.sum_of_squares = sum_of_squares;
}

static CuvRunningCounts running_counts(const Totals *totals) {
  return (CuvRunningCounts){totals->below, totals->places};
}

/* The sample lies from `low` to `high`. */
static uint32_t sample_of_rank(CuvRunningCounts counts, uint32_t rank, uint32_t low,
                               uint32_t high) {
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (cuv_count_below(counts, middle + 1) >= rank)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

static void summarise(const CuvHistogramJob *job, Totals *totals) {
  CuvHistogramSummary *summary = &totals->summary;
  CuvRunningCounts counts = running_counts(totals);
  CuvBinning binning = cuv_choose_binning(job, summary->min, summary->max);
  CuvKey peak = 0;
  for (uint32_t bin = binning.first_bin; bin < binning.end_bin; bin++) {
    totals->bins[bin] = cuv_count_in_bin(counts, &binning, bin);
    peak = MAX(peak, cuv_key(totals->bins[bin], bin));
  }
  for (uint32_t bin = 0; bin < cuv_outline_bins(&binning); bin++)
    totals->outline[bin] = cuv_outline_total(counts, binning, bin);
  summary->binning = binning;
  summary->peak = peak;
  cuv_count_tails(job, counts, summary);
}

CUV_SPECIALISED void paint_bars(CuvPlane plot, const uint32_t *restrict tops, int pixel_bytes) {
  for (uint32_t y = 0; y < (uint32_t)plot.height; y++)
    for (int x = 0; x < plot.width; x++)
      cuv_plot_paint(cuv_plane_row(&plot, y), x, pixel_bytes, y >= tops[x]);
}

static gboolean paint_plot(CuvWorker *worker, const CuvPlane *plot, const Totals *totals,
                           GError **error) {
  uint32_t *tops = cuv_worker_scratch(worker, "histogram.tops", CUV_SIDE_DEVICE,
                                      plot->width * sizeof *tops, error);
  if (!tops)
    return FALSE;
  for (int x = 0; x < plot->width; x++) {
    CuvBinSpan span = cuv_plot_column_bins(&totals->summary.binning, x, plot->width);
    uint32_t tallest = 0;
    for (uint32_t bin = span.first; bin < span.end; bin++)
      tallest = MAX(tallest, totals->bins[bin]);
    tops[x] = cuv_plot_bar_top(tallest, totals->summary.peak, plot->height);
  }
  if (plot->pixel_bytes == 1)
    paint_bars(*plot, tops, 1);
  else
    paint_bars(*plot, tops, 4);
  return TRUE;
}

/* Gives the running counts, with the summary's extremes, sums and ranks. */
static Totals *count_and_rank(CuvWorker *worker, const CuvHistogramJob *job, GError **error) {
  int64_t pixels = cuv_plane_pixels(&job->samples);
  int n_lanes = cuv_lanes_for(pixels, LANE_SAMPLES);
  Lane *lanes = cuv_worker_scratch(worker, "histogram.lanes", CUV_SIDE_DEVICE,
                                   n_lanes * sizeof *lanes, error);
  if (!lanes)
    return NULL;
  Totals *totals =
      cuv_worker_scratch(worker, "histogram.totals", CUV_SIDE_DEVICE, sizeof *totals, error);
  if (!totals)
    return NULL;
  bool in_pairs =
      job->samples.pixel_bytes == 1 && !job->mask && pixels / n_lanes >= PAIRING_LANE_SAMPLES;
  count_samples(&(Counting){job, lanes, n_lanes, in_pairs, cuv_raster_lead(&job->samples), totals});
  accumulate(totals);
  CuvHistogramSummary *summary = &totals->summary;
  for (uint32_t i = 0; i < job->n_ranks; i++)
    summary->ranked[i] =
        sample_of_rank(running_counts(totals), job->ranks[i], summary->min, summary->max);
  return totals;
}

static gboolean measure(CuvWorker *worker, const CuvHistogramJob *job, CuvHistogramAnswer *answer,
                        GError **error) {
  Totals *totals = count_and_rank(worker, job, error);
  if (!totals)
    return FALSE;
  summarise(job, totals);
  *answer = (CuvHistogramAnswer){&totals->summary, totals->bins, totals->outline};
  return !job->plot.data || paint_plot(worker, &job->plot, totals, error);
}

static gboolean take_tally(CuvWorker *worker, const CuvHistogramJob *job, CuvTally *tally,
                           GError **error) {
  const Totals *totals = count_and_rank(worker, job, error);
  if (totals)
    *tally = (CuvTally){totals->summary.ranked, running_counts(totals)};
  return totals != NULL;
}

const struct CuvHistogramSteps CUV_CPU_SYMBOL(histogram) = {measure, take_tally};
