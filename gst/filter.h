/* The base of every cuda* element. It chooses the device, negotiates, brings frames to the device,
 * forwards metas and reports errors. An element supplies its options, its shape and one call. */
#pragma once

#include "gst/backend.h"
#include "gst/options.h"
#include "gst/result.h"
#include "gst/shape.h"
#include "gst/video.h"
#include "ops/worker.h"

#include <gst/base/gstbasetransform.h>

/* One frame's work. */
typedef struct {
  CuvWorker *worker;
  const void *settings;     /* A copy that no other thread changes. */
  const GstVideoInfo *info; /* The input's. */
  const CuvImage *in;
  const CuvImage *out;      /* NULL if the shape passes the frame on. */
  const CuvImage *original; /* Only for CUV_ORIGINAL_READ. It has the size of `in`. */
  CuvRect visible;          /* The part of `in` that a crop meta leaves. */
  guint64 frame;            /* From 0 at each start. */
  CuvResult *result;        /* The element may leave one here, for `deliver`. */
} CuvJob;

typedef enum {
  CUV_ORIGINAL_UNUSED,
  CUV_ORIGINAL_KEEP, /* The input is attached to the output. */
  CUV_ORIGINAL_READ, /* The frame that is attached to the input is measured. */
} CuvOriginalUse;

#define CUV_TYPE_FILTER (cuv_filter_get_type())
G_DECLARE_DERIVABLE_TYPE(CuvFilter, cuv_filter, CUV, FILTER, GstBaseTransform)

struct _CuvFilterClass {
  GstBaseTransformClass parent;
  gsize settings_size;
  /* Any thread may call this, under the object lock. The rest run on the streaming thread. */
  CuvShape (*shape)(const void *settings);
  CuvOriginalUse (*original_use)(const void *settings); /* Optional. */
  gboolean (*process)(CuvFilter *filter, CuvJob *job, GError **error);
  /* Optional. `output` is writable, complete and about to be pushed. */
  void (*deliver)(CuvFilter *filter, const CuvJob *job, GstBuffer *output);
};

/* Installs options that live in the class's settings. A subclass's settings start with its
 * parent's. */
void cuv_filter_class_add_options(CuvFilterClass *class, const CuvOption *options,
                                  gsize settings_size);

/* For settings that come from elsewhere than a property. They take effect on the next frame. */
void *cuv_filter_lock_settings(CuvFilter *self);
void cuv_filter_unlock_settings(CuvFilter *self);
