/* A pipeline with every element in it, which has each frame judged as it leaves:
 *
 *   correct - bilateral - histogram - label - alarm - fork -+- measured
 *                                                           +- turn - turned
 *                                                           +- paint - painted
 *                                                           +- plot - plotted
 *                                                           +- levels - overlay - shown
 *                                                           +- report - written
 */
#pragma once

#include "tests/stress/judge.h"

typedef enum {
  BRANCH_MEASURED,
  BRANCH_TURNED,
  BRANCH_PAINTED,
  BRANCH_PLOTTED,
  BRANCH_SHOWN,
  BRANCH_WRITTEN,
  BRANCH_COUNT,
} BranchName;

typedef enum {
  PLANT_HAS_FILES = 1,   /* Calibration files and masks, so its frames cannot change size. */
  PLANT_IS_FED = 2,      /* It has no source or queues: the test sends the frames. */
  PLANT_KEEPS_FRAMES = 4 /* They are not looked at until plant_judge_kept(). */
} PlantFlags;

#define PLANT_FRAME_DURATION (GST_SECOND / 10)

typedef struct Plant Plant;

typedef struct {
  Plant *plant;
  BranchName name;
  /* Under the plant's lock. */
  int frames, gaps, ends;
  GstClockTime first_time; /* Since the latest segment. */
  GPtrArray *kept;
} Branch;

struct Plant {
  GstElement *pipeline;
  PlantFlags flags;
  Judge judge;
  gboolean dials_have_turned;
  atomic_bool may_fail; /* Otherwise an error fails the test. */
  GstBuffer *being_reported;

  GMutex lock;
  GCond changed;
  Branch branches[BRANCH_COUNT];
  int histogram_messages;
  char *error; /* The first one's text. */
};

/* In the NULL state. Its source is called "source", and the capsfilter after that "size". */
Plant *plant_new(PlantFlags flags);
/* Unless a dial was turned, asserts that every frame showed the first settings. */
void plant_free(Plant *plant);

void plant_set(Plant *plant, const char *element, const char *property, const char *value);
void plant_set_sinks(Plant *plant, const char *property, const char *value);
void plant_turn(Plant *plant, DialName dial, int place);
int plant_count_dials(const Plant *plant);

/* Waits until the state is reached. */
void plant_set_state(Plant *plant, GstState state);

/* For a plant that is fed. */
void plant_send(Plant *plant, GstEvent *event);
void plant_start_stream(Plant *plant, const char *id, const Picture *shape,
                        const GstSegment *segment);
/* A frame of the size and format of `shape`, with no times. */
GstBuffer *noise_like(const Picture *shape);
GstFlowReturn plant_feed(Plant *plant, GstBuffer *frame);

/* These return at once if there has been an error. */
void plant_wait_for_frames(Plant *plant, int more);
void plant_wait_for_ends(Plant *plant, int total);

/* Forgets the error and all counts. No frame may be on its way. */
void plant_reset(Plant *plant);

/* Destroys the pipeline, and leaves the plant with its kept frames. */
void plant_demolish(Plant *plant);
void plant_judge_kept(Plant *plant, BranchName branch);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plant, plant_free)
