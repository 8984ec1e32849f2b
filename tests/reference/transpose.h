/* Turning and mirroring, written plainly. */
#pragma once

#include "ops/orientation.h"
#include "tests/support/picture.h"

/* Asserts that `out` has the format, the size and every pixel that `orientation` gives `in`. */
void reference_assert_transpose(CuvOrientation orientation, const Picture *in, const Picture *out);
