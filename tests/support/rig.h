/* Drives elements by hand, on every back end. */
#pragma once

#include "tests/support/backends.h"
#include "tests/support/picture.h"

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

/* suite_init(), and GStreamer with our plugin linked in. */
void element_suite_init(int *argc, char ***argv);

/* Adds /cpu/PATH and /cuda/PATH, or the second alone. */
void add_element_test(const char *path, void (*test)(void));
void add_gpu_element_test(const char *path, void (*test)(void));

/* The running test's back end: "cpu" or "cuda". */
const char *test_backend(void);
/* For a test that is not added as above, or that compares two back ends. */
void use_test_backend(const char *name);

/* Sets that back end on each cuda* element of ours in a launch line, unless its first property is
 * `backend`. */
char *with_test_backend(const char *description);

/* Unless every one of these stock elements exists, marks the test as skipped and returns TRUE. */
gboolean skip_without(const char *names_with_spaces);

typedef struct {
  GstHarness *harness;
  GstBus *bus;
  GQueue messages;
  guint64 frames_pushed;
} Rig;

#define RIG_FRAME_DURATION (GST_SECOND / 25)

/* Plays a launch line with one free pad at each end. */
Rig *rig_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Asserts that no error or warning was left on the bus. */
void rig_free(Rig *rig);

/* Sets a property of the named element from its text form. */
void rig_set(Rig *rig, const char *element, const char *property, const char *value);

GstCaps *caps_of_picture(const Picture *picture);
/* A copy in ordinary memory, with the picture's strides in a video meta. */
GstBuffer *buffer_of_picture(const Picture *picture);
/* A copy of the pixels, which must have GStreamer's default layout unless they are CUDA memory. */
Picture *picture_of_buffer(GstBuffer *buffer, GstCaps *caps);

/* Each stamps the buffer with the next frame's times. The first also sets the caps. */
GstFlowReturn rig_push(Rig *rig, const Picture *picture);
GstFlowReturn rig_push_buffer(Rig *rig, GstBuffer *buffer);
void rig_set_caps_of(Rig *rig, const Picture *picture);
/* If a push failed, this fails the test with the element's error. */
void rig_assert_flowed(Rig *rig, GstFlowReturn flow);

GstCaps *rig_output_caps(Rig *rig);
Picture *rig_pull(Rig *rig);
/* Pushes a frame, asserts that it flowed, and pulls the output. */
Picture *rig_process(Rig *rig, const Picture *picture);
/* Asserts that each of many different frames comes back unchanged, with some always in flight. */
void rig_assert_round_trips(Rig *rig, CuvFormat format, int width, int height, int frames);

/* The oldest message of these types, and with a structure of this name if one is given; or NULL. */
GstMessage *rig_take_message(Rig *rig, GstMessageType types, const char *name);
GstStructure *rig_take_result(Rig *rig, const char *name);
/* Sends a frame through, and gives the result that it must have brought. */
GstStructure *rig_measure(Rig *rig, const Picture *picture, const char *name);
/* Takes the oldest message of `type`, whose text must match the glob. */
void rig_assert_problem(Rig *rig, GstMessageType type, const char *glob);
/* For the errors and warnings that follow from the one that was asserted. */
void rig_forget_problems(Rig *rig);

GstElement *pipeline_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Plays it, and gives the message of its end or its first error. The caller stops it. */
GstMessage *pipeline_play(GstElement *pipeline);
GstMessage *pipeline_play_within(GstElement *pipeline, int seconds);
/* Plays it as far as that, and stops it. Gives the error's text, or NULL. */
char *pipeline_try(GstElement *pipeline);
/* The same, but an error fails the test. */
void pipeline_run(GstElement *pipeline);

/* Of an error, warning or info message. */
char *message_text(GstMessage *message);
void assert_message_text(GstMessage *message, const char *glob);
void assert_matches(const char *text, const char *glob);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)
