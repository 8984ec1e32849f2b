/* Outlines masks. Each is traced once, and kept for as long as every frame draws it. */
#pragma once

#include "elements/overlay-sheet.h"

typedef struct CuvMaskOutlines CuvMaskOutlines;

CuvMaskOutlines *cuv_mask_outlines_new(void);
void cuv_mask_outlines_free(CuvMaskOutlines *outlines);

/* Draws along the inside of the pixels that the result's mask leaves in `measured`. */
void cuv_mask_outlines_draw(CuvMaskOutlines *outlines, const CuvSheet *sheet,
                            const CuvShownResult *shown, CuvRect measured, CuvInk ink);

/* Forgets those that this frame did not draw. */
void cuv_mask_outlines_end_frame(CuvMaskOutlines *outlines);
