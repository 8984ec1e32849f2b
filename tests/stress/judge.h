/* Compares what leaves a plant (plant.h) with the references. A frame that was made while settings
 * changed must be wholly right for one value of each. Any thread may call these. */
#pragma once

#include "tests/stress/witness.h"

#include <stdatomic.h>

/* The witnesses that a frame needs. */
#define AT_INPUT "correct.sink"
#define AT_FORK "fork.sink"
#define AT_CANVAS "overlay.sink"

typedef enum {
  DIAL_PEDESTAL,
  DIAL_RADIUS,
  DIAL_BINS,
  DIAL_THRESHOLD,
  DIAL_CONTOURS,
  DIAL_LIMIT,
  DIAL_DIRECTION,
  DIAL_OUTPUT,
  DIAL_PLOT_CAPS,
  DIAL_PALETTE,
  /* These name files, which fit only frames of the plant's own size. */
  DIAL_DARK,
  DIAL_HISTOGRAM_MASK,
  DIAL_LABEL_MASK,
  DIAL_COUNT,
} DialName;

enum {
  FIRST_FILE_DIAL = DIAL_DARK,
  MOST_DIAL_VALUES = 8,
  PLANT_WIDTH = 38,
  PLANT_HEIGHT = 26,
};

/* A property, and values whose effect shows on a frame. A value's index is its place on the dial,
 * and a plant starts at place 0. */
typedef struct {
  const char *element, *property;
  const char *values[MOST_DIAL_VALUES + 1];
} Dial;

extern const Dial dials[DIAL_COUNT];

typedef struct {
  gboolean has_files;
  atomic_int seen[DIAL_COUNT][MOST_DIAL_VALUES]; /* How many frames showed each value. */
} Judge;

/* Writes the dials' files, "flat.tif" and "defects.txt" to the scratch folder. */
void judge_write_files(void);

/* The frame at the fork, its original and its results. */
void judge_measured(Judge *judge, GstSample *sample);
/* The other branches' frames, against the one at the fork. */
void judge_turned(Judge *judge, GstSample *sample);
void judge_painted(Judge *judge, GstSample *sample);
void judge_plotted(Judge *judge, GstSample *sample);
void judge_shown(Judge *judge, GstSample *sample);
void judge_report(GstBuffer *frame, GstBuffer *lines);

/* FALSE if the GPU failed before it had delivered all that the sample holds. */
gboolean judge_can_read(GstSample *sample);
