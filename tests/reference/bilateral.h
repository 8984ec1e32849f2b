/* The bilateral filter's formula in float64, written plainly. */
#pragma once

#include "ops/bilateral.h"
#include "tests/support/picture.h"

/* The lower median of the absolute differences between horizontal neighbours on every 8th row. */
int reference_bilateral_noise(const Picture *in);

/* What a `sigma_color` of 0 stands for on this frame. */
double reference_bilateral_sigma_color(const Picture *in);

/* Asserts that `out` is one iteration of the filter on `in`: every sample is the formula's mean
 * rounded, or the other neighbour of a mean that lies next to a half, and the samples that went the
 * other way show no bias. Check more iterations one by one, each on the input that it really got.
 */
void reference_assert_bilateral(const CuvBilateralSettings *settings, const Picture *in,
                                const Picture *out);

/* The same for the pixels of `rect` alone, where the whole frame would take too long. */
void reference_assert_bilateral_rect(const CuvBilateralSettings *settings, const Picture *in,
                                     const Picture *out, CuvRect rect);
