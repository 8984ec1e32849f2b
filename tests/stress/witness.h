/* Lets a frame carry what it was at an earlier pad, so that it can be checked wherever it ends up:
 * on any thread, in any order, and after its pipeline is gone. */
#pragma once

#include "tests/support/rig.h"

typedef enum {
  WITNESS_COPIES, /* On the host, where the frame should be already. */
  WITNESS_SHARES, /* Nothing is mapped, so nothing is waited for that otherwise would not be. */
} WitnessWay;

/* `path` is "element.pad". The pad lasts as long as the pipeline. */
GstPad *pad_called(GstElement *pipeline, const char *path);

/* The buffer with the pad's present caps and segment. */
GstSample *sample_at(GstPad *pad, GstBuffer *buffer);
Picture *picture_of_sample(GstSample *sample);

/* NULL if the buffer cannot be mapped, on which gst_buffer_extract() would crash. */
GBytes *bytes_of_buffer(GstBuffer *buffer);

/* `path` is static. */
void witness_at(GstElement *pipeline, const char *path, WitnessWay way);
/* The frame that was seen there, which `later` owns. */
GstSample *witnessed(GstSample *later, const char *path);
