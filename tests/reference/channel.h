/* What a measurement sees of a frame, written plainly. */
#pragma once

#include "ops/channel.h"
#include "tests/support/picture.h"

int reference_sample(const Picture *picture, CuvChannel channel, int x, int y);
CuvRect reference_clip(const Picture *picture, CuvRect roi);
