/* cudabilateral takes noise out of a picture and keeps its edges.
 *
 *   gst-launch-1.0 visiontestsrc num-buffers=60 ! cudabilateral radius=3 ! fakesink
 */
#include "ops/bilateral.h"
#include "gst/filter.h"
#include "gst/plugin.h"

typedef CuvFilter CudaBilateral;
typedef CuvFilterClass CudaBilateralClass;

G_DEFINE_TYPE(CudaBilateral, cuv_bilateral_element, CUV_TYPE_FILTER)

typedef struct {
  CuvBilateralSettings bilateral;
  gboolean keep_original;
} Settings;

#define PLACE(member) CUV_PLACE(Settings, bilateral.member)

static const CuvOption options[] = {
    {"radius", CUV_OPTION_INT, PLACE(radius), 0, CUV_BILATERAL_MAX_RADIUS, 2,
     "The window reaches this many pixels each way; 0 passes frames through"},
    {"sigma-space", CUV_OPTION_DOUBLE, PLACE(sigma_space), 0, G_MAXDOUBLE, 0,
     "How weights fall with distance, in pixels; 0 is the larger of radius / 2 and 1"},
    {"sigma-color", CUV_OPTION_DOUBLE, PLACE(sigma_color), 0, G_MAXDOUBLE, 0,
     "How weights fall with difference, in counts. Steps well above it survive; 0 follows each "
     "frame's noise"},
    {"iterations", CUV_OPTION_INT, PLACE(iterations), 1, CUV_BILATERAL_MAX_ITERATIONS, 1,
     "How many times the filter is applied"},
    {"keep-original", CUV_OPTION_BOOLEAN, CUV_PLACE(Settings, keep_original),
     .help = "Attach the unfiltered frame, with no copy, for cudalabel measure=original"},
    {0},
};

static CuvShape shape(const void *settings) {
  return (CuvShape){.passes_frame = ((const Settings *)settings)->bilateral.radius == 0};
}

static CuvOriginalUse original_use(const void *settings) {
  return ((const Settings *)settings)->keep_original ? CUV_ORIGINAL_KEEP : CUV_ORIGINAL_UNUSED;
}

static gboolean process(CuvFilter *filter, CuvJob *job, GError **error) {
  const Settings *settings = job->settings;
  return !job->out || cuv_bilateral(job->worker, &settings->bilateral, job->in, job->out, error);
}

static void cuv_bilateral_element_class_init(CuvFilterClass *class) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(class), "Bilateral filter", "Filter/Effect/Video",
      "Takes noise out of a picture and keeps its edges", CUV_AUTHOR);
  cuv_filter_class_add_options(class, options, sizeof(Settings));
  class->shape = shape;
  class->original_use = original_use;
  class->process = process;
}

static void cuv_bilateral_element_init(CuvFilter *self) {}
