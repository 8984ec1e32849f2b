/* The one list of elements: X(its name, its type function's prefix). */
#pragma once

#include <gst/gst.h>

// clang-format off
#define CUV_ELEMENTS(X) \
  X(cudabilateral, cuv_bilateral_element) \
  X(cudacorrect, cuv_correct_element) \
  X(cudahistogram, cuv_histogram_element) \
  X(cudalabel, cuv_label_element) \
  X(cudalevels, cuv_levels_element) \
  X(cudatranspose, cuv_transpose_element) \
  X(visionalarm, cuv_alarm) \
  X(visionoverlay, cuv_overlay) \
  X(visionreport, cuv_report) \
  X(visiontestsrc, cuv_test_source)
// clang-format on

#define CUV_DECLARE_ELEMENT(name, prefix) GType prefix##_get_type(void);
CUV_ELEMENTS(CUV_DECLARE_ELEMENT)
#undef CUV_DECLARE_ELEMENT

#define CUV_AUTHOR "The gst-cudavision maintainers"

/* Lets a program that links our code call GST_PLUGIN_STATIC_REGISTER(cudavision). */
GST_PLUGIN_STATIC_DECLARE(cudavision);
