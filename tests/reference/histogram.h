/* The histogram, its statistics and its plot, written plainly. */
#pragma once

#include "ops/histogram.h"
#include "tests/support/picture.h"

/* Always with `counts`, which the caller unrefs. */
CuvHistogram reference_histogram(const CuvHistogramSettings *settings, const Picture *in);

/* Checks every field that a message carries. */
void reference_assert_histogram(const CuvHistogramSettings *settings, const Picture *in,
                                const CuvHistogram *actual);

/* Checks the outline, which messages do not carry. */
void reference_assert_histogram_outline(const CuvHistogramSettings *settings, const Picture *in,
                                        const CuvHistogram *actual);

/* Checks every pixel of a GRAY8 or RGBA plot. */
void reference_assert_histogram_plot(const CuvHistogramSettings *settings, const Picture *in,
                                     const Picture *plot);
