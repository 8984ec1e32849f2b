/* Which pixels of a frame are measured. A mask is reference-counted and never changes. */
#pragma once

#include "ops/worker.h"

typedef struct {
  CuvPlane plane; /* On the host. A byte for each pixel: 255 if it is measured, else 0. */
  gsize serial;   /* Tells it from a later mask at the same address. */
  char *name;     /* For messages. */
  void *block;    /* Holds the plane. */
} CuvMask;

/* `pixels` has a byte for each, and those that are not 0 are measured. NULL if memory is short. */
CuvMask *cuv_mask_new(const CuvPlane *pixels, const char *name);
/* From a PNG or TIFF file of this size. */
CuvMask *cuv_mask_read(const char *path, int width, int height, GError **error);
CuvMask *cuv_mask_ref(const CuvMask *mask);
void cuv_mask_unref(CuvMask *mask);

/* The part of a mask that lies in a region. */
typedef struct {
  CuvRect rect; /* The least box round its measured pixels. */
  uint64_t pixels;
  /* That box on the device, in tight rows, followed by CUV_MASK_SLACK readable bytes. It has no
   * data if the whole box is measured. */
  CuvPlane plane;
} CuvMaskPart;

#define CUV_MASK_SLACK 32

/* `region` lies inside the mask, and it is an error if nothing in it is measured. The worker keeps
 * the part, and makes it again only when the mask or the region changes. */
gboolean cuv_mask_select(CuvWorker *worker, const CuvMask *mask, CuvRect region, CuvMaskPart *part,
                         GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvMask, cuv_mask_unref)
