/* Frames for the labelling tests, and the call that checks one against the reference. */
#pragma once

#include "tests/reference/label.h"

typedef enum {
  PATTERN_NOISE, /* Random square cells. */
  PATTERN_DISCS, /* Some are rings, and some lie inside others. */
  PATTERN_SPIRAL,
  PATTERN_RINGS, /* Concentric squares. */
  PATTERN_CHECKERBOARD,
  PATTERN_SNAKE,
  PATTERN_UPRIGHT_SNAKE,
  PATTERN_COMB, /* Its teeth meet only in the last row. */
  PATTERN_DIAGONALS,
  PATTERN_DOTS,
  PATTERN_FULL,
  PATTERN_EMPTY,
  PATTERN_COUNT
} Pattern;

typedef struct {
  Pattern pattern;
  int cell;    /* Pixels for each of the pattern's own. */
  int percent; /* Of noise that is foreground. */
  gboolean inverted;
} Scene;

/* Foreground is from `threshold` up and background below it, each with `spread` values more. */
typedef struct {
  int threshold, spread;
} Levels;

Scene scene_random(void);
void scene_paint(Picture *picture, Scene scene, Levels levels);

/* The picture that the settings' output needs, or NULL for none. */
Picture *output_picture_new(const CuvLabelSettings *settings, const Picture *in);

/* These label the picture, and assert that the result and the output are the reference's. The
 * caller clears a result that is returned. `readings` may be NULL. */
CuvLabels label_checked(CuvWorker *worker, const CuvLabelSettings *settings, Picture *in);
CuvLabels label_readings_checked(CuvWorker *worker, CuvLabelSettings settings, Picture *in,
                                 Picture *readings);
void check_label(CuvWorker *worker, const CuvLabelSettings *settings, Picture *in);

/* The defaults, with this threshold. */
CuvLabelSettings settings_from(double threshold);

void add_case_tests(void);
void add_real_frame_tests(void);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CuvLabels, cuv_labels_clear)
