/* cudahistogram reports each frame's histogram, its tallest bin and exact statistics.
 *
 *   gst-launch-1.0 -m visiontestsrc num-buffers=3 ! cudahistogram bit-depth=14 ! fakesink
 *
 * docs/elements/histogram.md defines the fields below. */
#include "elements/histogram.h"
#include "gst/measure.h"
#include "gst/plugin.h"

typedef struct {
  CuvMeasure parent;
  gboolean warned_of_depth;
} CudaHistogram;
typedef CuvMeasureClass CudaHistogramClass;

G_DEFINE_TYPE(CudaHistogram, cuv_histogram_element, CUV_TYPE_MEASURE)

typedef enum {
  OUTPUT_PASSTHROUGH,
  OUTPUT_PLOT,
} Output;

typedef struct {
  CuvMeasureSettings common;
  CuvHistogramSettings histogram;
  Output output;
} Settings;

CUV_DEFINE_ENUM(output_type, "CuvHistogramOutput",
                {OUTPUT_PASSTHROUGH, "The frame, unchanged", "passthrough"},
                {OUTPUT_PLOT, "The histogram as a picture: 384x288 unless caps ask otherwise",
                 "plot"})

#define PLACE(member) CUV_PLACE(Settings, histogram.member)

static const CuvOption options[] = {
    {"bins", CUV_OPTION_INT, PLACE(bins), 1, CUV_HISTOGRAM_MAX_BINS, 256, "How many bins"},
    {"bit-depth", CUV_OPTION_INT, PLACE(bit_depth), 0, 16, 0,
     "The sensor's significant bits; 0 is the container's 8 or 16"},
    {"range-start", CUV_OPTION_INT, PLACE(range_start), 0, CUV_SAMPLE_VALUES, 0,
     "The least binned sample, in counts"},
    {"range-end", CUV_OPTION_INT, PLACE(range_end), 0, CUV_SAMPLE_VALUES, 0,
     "The first sample past the bins, in counts; 0 is 2^bit-depth. With range-start and bit-depth "
     "at 0 too, the range follows each frame"},
    {"percentiles", CUV_OPTION_DOUBLES, PLACE(percentiles), 0, 100,
     .help = "The exact percentiles to report, in percent; <1.0,50.0,99.0> by default",
     .count_offset = offsetof(Settings, histogram.n_percentiles)},
    {"post-counts", CUV_OPTION_BOOLEAN, PLACE(want_counts),
     .help = "Include every bin's count in the result"},
    {"output", CUV_OPTION_ENUM, CUV_PLACE(Settings, output), .help = "What goes downstream",
     .enum_type = output_type},
    {0},
};

#define AT(member) offsetof(CuvHistogramResult, histogram.member)

static const CuvField fields[] = {
    {"pixels", CUV_FIELD_COUNT, AT(pixels)},
    {"bins", CUV_FIELD_UINT, AT(bins)},
    {"range-start", CUV_FIELD_UINT, AT(range_start)},
    {"range-end", CUV_FIELD_UINT, AT(range_end)},
    {"peak-count", CUV_FIELD_COUNT, AT(peak_count)},
    {"peak-bin", CUV_FIELD_UINT, AT(peak_bin)},
    {"peak-value", CUV_FIELD_SAMPLE, AT(peak_value)},
    {"underflow", CUV_FIELD_COUNT, AT(underflow)},
    {"overflow", CUV_FIELD_COUNT, AT(overflow)},
    {"saturated", CUV_FIELD_COUNT, AT(saturated)},
    {"min", CUV_FIELD_SAMPLE, AT(min)},
    {"min-x", CUV_FIELD_UINT, AT(min_x)},
    {"min-y", CUV_FIELD_UINT, AT(min_y)},
    {"max", CUV_FIELD_SAMPLE, AT(max)},
    {"max-x", CUV_FIELD_UINT, AT(max_x)},
    {"max-y", CUV_FIELD_UINT, AT(max_y)},
    {"sum", CUV_FIELD_COUNT, AT(sum)},
    {"mean", CUV_FIELD_LEVEL, AT(mean)},
    {"stddev", CUV_FIELD_SPREAD, AT(stddev)},
    {"percentiles", CUV_FIELD_SAMPLES, AT(percentiles), .count_offset = AT(n_percentiles)},
    {"counts", CUV_FIELD_NUMBERS, AT(counts)},
    {0},
};

static void clear_result(CuvResult *result) {
  cuv_histogram_clear(&((CuvHistogramResult *)result)->histogram);
}

const CuvResultType cuv_histogram_result_type = {
    {"cudahistogram", sizeof(CuvHistogramResult), fields}, clear_result};

static CuvShape shape(const void *settings) {
  if (((const Settings *)settings)->output == OUTPUT_PLOT)
    return (CuvShape){.formats = "{ GRAY8, RGBA }", .own_width = 384, .own_height = 288};
  return (CuvShape){.passes_frame = TRUE};
}

static void check_depth(CudaHistogram *self, const CuvHistogramResult *result) {
  if (result->histogram.max <= result->histogram.top_sample || self->warned_of_depth)
    return;
  self->warned_of_depth = TRUE;
  GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                      ("A sample of %u exceeds bit-depth=%d. Is the bit depth or the byte order "
                       "wrong?",
                       result->histogram.max, result->bit_depth),
                      (NULL));
}

static gboolean measure(CuvMeasure *self, const CuvJob *job, const CuvSelection *selection,
                        GError **error) {
  CuvHistogramSettings settings = ((const Settings *)job->settings)->histogram;
  CuvHistogramResult *result = (CuvHistogramResult *)job->result;
  settings.selection = *selection;
  if (!cuv_histogram(job->worker, &settings, job->in, job->out, &result->histogram, error))
    return FALSE;
  result->bit_depth = settings.bit_depth;
  check_depth((CudaHistogram *)self, result);
  return TRUE;
}

static gboolean start(GstBaseTransform *transform) {
  ((CudaHistogram *)transform)->warned_of_depth = FALSE;
  return GST_BASE_TRANSFORM_CLASS(cuv_histogram_element_parent_class)->start(transform);
}

static void cuv_histogram_element_class_init(CuvMeasureClass *class) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(class), "Histogram", "Filter/Analyzer/Video",
      "Reports each frame's histogram, its tallest bin and exact statistics", CUV_AUTHOR);
  cuv_filter_class_add_options(&class->parent, options, sizeof(Settings));
  GST_BASE_TRANSFORM_CLASS(class)->start = start;
  class->parent.shape = shape;
  class->result_type = &cuv_histogram_result_type;
  class->measure = measure;
}

static void cuv_histogram_element_init(CudaHistogram *self) {
  Settings *settings = cuv_filter_lock_settings(CUV_FILTER(self));
  settings->histogram = (CuvHistogramSettings){.n_percentiles = 3, .percentiles = {1, 50, 99}};
  cuv_filter_unlock_settings(CUV_FILTER(self));
}
