/* Dark frame, flat field and defect repair, for grey frames:
 *
 *   out = (in - dark) x mean(flat - dark) / (flat - dark) + pedestal
 *
 * exactly, with halves rounded up, and clamped. Then each defective pixel becomes the median of the
 * good pixels in the smallest square around it that has any. Means are over good pixels. */
#pragma once

#include "ops/correct-pass.h"
#include "ops/correct-repair.h"
#include "ops/image.h"
#include "ops/worker.h"

#define CUV_PEDESTAL_MEAN_DARK (-1)

typedef struct {
  int pedestal; /* In counts, up to 65535; or CUV_PEDESTAL_MEAN_DARK. */
  /* Unless it is 0, samples at or above 2^bit_depth - 1 are kept, and that is the clamp's top. */
  int bit_depth;
} CuvCorrectSettings;

/* What is known of a sensor, in host memory. Any part may be absent. */
typedef struct {
  const CuvImage *dark, *flat;
  const char *dark_name, *flat_name; /* For errors. */
  const CuvPixel *defects;           /* Inside the frame, in any order, and maybe repeated. */
  gsize n_defects;
} CuvCalibration;

/* A calibration made ready for frames of one depth and size. It never changes, and any number of
 * workers may use it. */
typedef struct CuvCorrection CuvCorrection;

/* Only the format and size of `frame` matter. */
CuvCorrection *cuv_correction_new(const CuvCalibration *calibration, const CuvImage *frame,
                                  GError **error);
void cuv_correction_free(CuvCorrection *correction);

gboolean cuv_correction_suits(const CuvCorrection *correction, const CuvImage *frame);
guint cuv_correction_count_defects(const CuvCorrection *correction);

/* The correction suits both images. A worker keeps the last one that it used on its device. */
gboolean cuv_correct(CuvWorker *worker, const CuvCorrection *correction,
                     const CuvCorrectSettings *settings, const CuvImage *in, const CuvImage *out,
                     GError **error);

/* Points a plane on the device at a copy in host memory, which lasts until the next call. */
gboolean cuv_correct_fetch(CuvWorker *worker, CuvPlane *plane, GError **error);

struct CuvCorrectSteps {
  gboolean (*pass)(CuvWorker *worker, const CuvCorrectPass *pass, GError **error);
  /* Comes straight after the pass, if there are defects. */
  gboolean (*repair)(CuvWorker *worker, const CuvRepair *repair, GError **error);
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvCorrection, cuv_correction_free)
