/* Cuts a labelling job into tiles and bands, and finds its scratch memory. */
#pragma once

#include "cuda/label.h"
#include "cuda/launch.h"

/* Room for so many listed regions is always there, so that it need not follow the scene. */
#define CUV_LABEL_RESERVED_LIST 4096

/* Plans and reserves all that does not depend on what the frame shows. */
gboolean cuv_label_plan(CuvWorker *worker, const CuvLabelJob *job, CuvLabelPlan *plan,
                        GError **error);

/* Scratch for `room` listed regions, and for their contours' points. */
gboolean cuv_label_reserve_list(CuvWorker *worker, CuvLabelPlan *plan, uint32_t room,
                                GError **error);
gboolean cuv_label_reserve_points(CuvWorker *worker, CuvLabelPlan *plan, uint64_t n_points,
                                  GError **error);

/* Sets the plan's `morph` to all passes with tiles for patches, if the radii are small enough. */
gboolean cuv_label_plan_morph_in_tiles(CuvLabelPlan *plan);
/* Otherwise this moves it on to as many more passes as one launch can make. The last one's output
 * is the plan's mask. */
gboolean cuv_label_plan_next_morph(CuvWorker *worker, CuvLabelPlan *plan, GError **error);

int64_t cuv_label_count_patches(const CuvLabelMorph *morph);
int64_t cuv_label_window_words(const CuvLabelMorph *morph);
