#include "pipelines/calibrate/survey.h"

#include "ops/threads.h"

#include <math.h>

enum {
  REACH = 2, /* From a pixel to its furthest neighbours. */
  WINDOW = 2 * REACH + 1,
  LANE_PIXELS = 1 << 14, /* The fewest that are worth a thread. */
};

/* Floors, in counts, under which a spread is mostly rounding. */
#define LEAST_NOISE 0.5
#define LEAST_SPREAD 1.0
#define DEVIATIONS_IN_A_MAD 1.4826
/* Pixels in a frame, on average. */
#define MOST_FALSELY_STUCK 0.01

typedef struct {
  const Survey *survey;
  const float *levels;
  float *distances;
} Comparison;

static gsize pixel_count(const Survey *survey) {
  return (gsize)survey->width * survey->height;
}

Survey survey_new(int width, int height) {
  return (Survey){width, height, g_malloc0_n(width, height)};
}

void survey_clear(Survey *survey) {
  g_clear_pointer(&survey->faults, g_free);
}

static void mark(Survey *survey, gsize pixel, Fault fault) {
  if (survey->faults[pixel] == FAULT_NONE)
    survey->faults[pixel] = fault;
}

/* The lower median, by Hoare's selection. It reorders the values. */
static float take_median(float *values, gssize count) {
  gssize middle = (count - 1) / 2;
  for (gssize low = 0, high = count - 1; low < high;) {
    float pivot = values[low + (high - low) / 2];
    gssize left = low, right = high;
    while (left <= right) {
      if (values[left] < pivot) {
        left++;
      } else if (values[right] > pivot) {
        right--;
      } else {
        float moved = values[left];
        values[left++] = values[right];
        values[right--] = moved;
      }
    }
    low = right < middle ? left : low;
    high = middle < left ? right : high;
  }
  return values[middle];
}

static float median_of_good(const Survey *survey, const float *values) {
  float *good = g_new(float, pixel_count(survey));
  gsize count = 0;
  for (gsize i = 0; i < pixel_count(survey); i++)
    if (survey->faults[i] == FAULT_NONE)
      good[count++] = values[i];
  float median = count ? take_median(good, count) : 0;
  g_free(good);
  return median;
}

/* Whether a good pixel with half the usual noise would hardly ever give one value throughout. */
static gboolean must_vary(const CuvAverage *average, double noise) {
  double chance_to_repeat = noise > 0 ? erf(1 / (noise * G_SQRT2)) : 1;
  double chance_to_seem_stuck = pow(chance_to_repeat, average->n_frames - 1);
  return chance_to_seem_stuck * cuv_plane_pixels(average->shape.planes) < MOST_FALSELY_STUCK;
}

static void mark_by_noise(Survey *survey, const CuvAverage *average, double factor) {
  float *deviations = g_new(float, pixel_count(survey));
  for (gsize i = 0; i < pixel_count(survey); i++)
    deviations[i] = cuv_average_deviation(average, i);
  double noise = median_of_good(survey, deviations);
  gboolean can_tell_stuck = must_vary(average, noise);
  for (gsize i = 0; i < pixel_count(survey); i++) {
    if (can_tell_stuck && deviations[i] == 0)
      mark(survey, i, FAULT_STUCK);
    else if (deviations[i] > factor * MAX(noise, LEAST_NOISE))
      mark(survey, i, FAULT_NOISY);
  }
  g_free(deviations);
}

/* The window shrinks at the frame's edge to stay centred, or a slope would look like a fault. */
static float distance_from_neighbours(const Comparison *comparison, int x, int y) {
  const Survey *survey = comparison->survey;
  int reach_x = CLAMP(MIN(x, survey->width - 1 - x), 1, REACH);
  int reach_y = CLAMP(MIN(y, survey->height - 1 - y), 1, REACH);
  gsize centre = (gsize)y * survey->width + x;
  float around[WINDOW * WINDOW];
  int count = 0;
  int left = MAX(x - reach_x, 0), right = MIN(x + reach_x, survey->width - 1);
  int top = MAX(y - reach_y, 0), bottom = MIN(y + reach_y, survey->height - 1);
  for (int row = top; row <= bottom; row++) {
    for (int column = left; column <= right; column++) {
      gsize pixel = (gsize)row * survey->width + column;
      if (pixel != centre && survey->faults[pixel] == FAULT_NONE)
        around[count++] = comparison->levels[pixel];
    }
  }
  return count ? fabsf(comparison->levels[centre] - take_median(around, count)) : 0;
}

static void compare_row(void *data, int y, int lane) {
  const Comparison *comparison = data;
  float *distances = comparison->distances + (gsize)y * comparison->survey->width;
  for (int x = 0; x < comparison->survey->width; x++)
    distances[x] = distance_from_neighbours(comparison, x, y);
}

/* Judges the means of `average`, less those of `base` if there is one. */
static void mark_outliers(Survey *survey, const CuvAverage *average, const CuvAverage *base,
                          double sigmas) {
  float *levels = g_new(float, pixel_count(survey));
  float *distances = g_new(float, pixel_count(survey));
  for (gsize i = 0; i < pixel_count(survey); i++)
    levels[i] = cuv_average_mean(average, i) - (base ? cuv_average_mean(base, i) : 0);
  cuv_parallel_for(survey->height, cuv_lanes_for(pixel_count(survey), LANE_PIXELS), compare_row,
                   &(Comparison){survey, levels, distances});
  double spread = DEVIATIONS_IN_A_MAD * median_of_good(survey, distances);
  for (gsize i = 0; i < pixel_count(survey); i++)
    if (distances[i] > sigmas * MAX(spread, LEAST_SPREAD))
      mark(survey, i, FAULT_OUTLYING);
  g_free(levels);
  g_free(distances);
}

/* By the rounded means, which are what cudacorrect will read. */
static void mark_dead(Survey *survey, const CuvAverage *dark, const CuvAverage *flat) {
  for (gsize i = 0; i < pixel_count(survey); i++)
    if (round(cuv_average_mean(flat, i)) <= round(cuv_average_mean(dark, i)))
      mark(survey, i, FAULT_DEAD);
}

/* Outliers come last, so that they are judged against good neighbours only. */
void survey_search(Survey *survey, const CuvAverage *dark, const CuvAverage *flat,
                   const SurveyLimits *limits) {
  if (limits) {
    mark_by_noise(survey, dark, limits->noise_factor);
    if (flat)
      mark_by_noise(survey, flat, limits->noise_factor);
  }
  if (flat)
    mark_dead(survey, dark, flat);
  if (limits) {
    mark_outliers(survey, dark, NULL, limits->sigmas);
    if (flat)
      mark_outliers(survey, flat, dark, limits->sigmas);
  }
}

gsize survey_count(const Survey *survey, Fault fault) {
  gsize count = 0;
  for (gsize i = 0; i < pixel_count(survey); i++)
    count += survey->faults[i] == fault;
  return count;
}

static gboolean is_noisy_patch(const Survey *survey, int x, int y) {
  for (int row = y - REACH; row <= y + REACH; row++)
    for (int column = x - REACH; column <= x + REACH; column++)
      if (survey->faults[(gsize)row * survey->width + column] != FAULT_NOISY)
        return FALSE;
  return TRUE;
}

gboolean survey_find_motion(const Survey *survey, CuvPixel *where) {
  for (where->y = REACH; where->y < survey->height - REACH; where->y++)
    for (where->x = REACH; where->x < survey->width - REACH; where->x++)
      if (is_noisy_patch(survey, where->x, where->y))
        return TRUE;
  return FALSE;
}
