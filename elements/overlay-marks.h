/* Draws what has a position: measured areas, regions, peaks and the places of raised alarms. */
#pragma once

#include "elements/overlay-sheet.h"

typedef struct CuvMarks CuvMarks;

CuvMarks *cuv_marks_new(void);
void cuv_marks_free(CuvMarks *marks);

/* Whether the settings ask for a mark of this result, which then needs a placement. */
gboolean cuv_marks_wanted(const CuvOverlaySettings *settings, const CuvResult *result);

/* Their labels are added to the sheet's layer, and not drawn. */
void cuv_marks_draw(CuvMarks *marks, const CuvSheet *sheet);
