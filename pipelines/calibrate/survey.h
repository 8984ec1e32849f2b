/* Finds defective pixels in the averages of still, even scenes. */
#pragma once

#include "ops/average.h"
#include "ops/sample.h"

/* With fewer, a pixel's noise cannot be judged. */
#define SURVEY_LEAST_FRAMES 10

/* The most memory that a survey and its search take. */
#define SURVEY_BYTES_A_PIXEL (1 + 3 * sizeof(float))

typedef enum {
  FAULT_NONE,
  FAULT_STUCK,    /* It never changes, though the sensor is noisy. */
  FAULT_NOISY,    /* It changes far more than most. */
  FAULT_DEAD,     /* Its flat is not above its dark. */
  FAULT_OUTLYING, /* Its level or response is far from its neighbours'. */
} Fault;

typedef struct {
  double noise_factor; /* Noisy is this many times the median deviation in time. */
  double sigmas;       /* Outlying is this many times the usual difference from neighbours. */
} SurveyLimits;

typedef struct {
  int width, height;
  guint8 *faults; /* The first Fault found in each pixel, in raster order. */
} Survey;

Survey survey_new(int width, int height);
void survey_clear(Survey *survey);

/* `flat` may be NULL. With no `limits`, only dead pixels are looked for. */
void survey_search(Survey *survey, const CuvAverage *dark, const CuvAverage *flat,
                   const SurveyLimits *limits);

gsize survey_count(const Survey *survey, Fault fault);

/* Finds a solid patch of noisy pixels, which is what a moving object leaves. */
gboolean survey_find_motion(const Survey *survey, CuvPixel *where);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)
