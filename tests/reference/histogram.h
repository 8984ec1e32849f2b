/* The histogram, its statistics and its plot, written plainly. */
#pragma once

#include "ops/histogram.h"
#include "tests/support/picture.h"

/* Always with `counts`, which the caller unrefs. */
CuvHistogram reference_histogram(const CuvHistogramSettings *settings, const Picture *in);

/* Checks every field. */
void reference_assert_histogram(const CuvHistogramSettings *settings, const Picture *in,
                                const CuvHistogram *actual);

/* Checks every pixel of a GRAY8 or RGBA plot. */
/* Apart from the rest, since messages do not carry it. */
void reference_assert_histogram_outline(const CuvHistogramSettings *settings, const Picture *in,
                                        const CuvHistogram *actual);
void reference_assert_histogram_plot(const CuvHistogramSettings *settings, const Picture *in,
                                     const Picture *plot);
