/* What a measurement sees of a frame, written plainly. */
#pragma once

#include "ops/channel.h"
#include "tests/support/picture.h"

int reference_sample(const Picture *picture, CuvChannel channel, int x, int y);
CuvRect reference_clip(const Picture *picture, CuvRect roi);

/* Whether the pixel is inside the selection's region and mask. */
gboolean reference_is_measured(const Picture *picture, const CuvSelection *selection, int x, int y);
/* The least box round the measured pixels. */
CuvRect reference_measured_box(const Picture *picture, const CuvSelection *selection);
