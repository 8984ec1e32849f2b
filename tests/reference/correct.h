#pragma once

#include "tests/support/picture.h"

typedef struct {
  const Picture *dark, *flat; /* Either may be NULL. */
  const Picture *listed;      /* Not 0 at each listed defect; or NULL. */
  int pedestal;               /* Negative for the mean of the dark frame. */
  int bit_depth;
} ReferenceSensor;

/* NULL if no pixel is good. */
Picture *reference_correct(const ReferenceSensor *sensor, const Picture *in);
