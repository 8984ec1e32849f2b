/* Connected regions and their measures, written plainly: flood fills and a loop over each region's
 * pixels. */
#pragma once

#include "ops/label.h"
#include "tests/support/picture.h"

/* The right answer for one frame and its settings. */
typedef struct ReferenceLabels ReferenceLabels;

/* `readings` stands for the settings' own, which are on a device. It may be `in`. */
ReferenceLabels *reference_labels_new(const CuvLabelSettings *settings, const Picture *in,
                                      const Picture *readings);
void reference_labels_free(ReferenceLabels *reference);

/* Compares every field that the settings ask for, and `out` unless it is NULL. Any thread may call
 * it. */
void reference_labels_assert(const ReferenceLabels *reference, const CuvLabels *result,
                             const Picture *out);

/* The three in one, with the input's own readings. */
void reference_assert_label(const CuvLabelSettings *settings, const Picture *in,
                            const CuvLabels *result, const Picture *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReferenceLabels, reference_labels_free)
