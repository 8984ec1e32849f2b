/* Where a picture's points go when it is turned, scaled or cropped, by us or by a stock element. */
#pragma once

#include "ops/orientation.h"

#include <glib.h>

/* Maps continuous positions, in which a pixel spans 1: x' = xx x + xy y + x0, and so on. */
typedef struct {
  double xx, xy, x0;
  double yx, yy, y0;
  gboolean assumes_borders; /* Then it is wrong if a scaler upstream has add-borders=false. */
} CuvAffine;

#define CUV_AFFINE_IDENTITY ((CuvAffine){.xx = 1, .yy = 1})

gboolean cuv_affine_is_identity(const CuvAffine *map);

/* The map that does `first`, and then `second`. */
CuvAffine cuv_affine_then(const CuvAffine *first, const CuvAffine *second);

CuvAffine cuv_affine_of_orientation(CuvOrientation orientation, int in_width, int in_height);

/* `type` and `data` are as a meta's transform function gets them. FALSE if the transform is of an
 * unknown type, or is not affine. */
gboolean cuv_affine_of_meta_transform(GQuark type, gconstpointer data, CuvAffine *map);
