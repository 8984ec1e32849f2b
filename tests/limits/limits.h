/* What the tests of limits share. */
#pragma once

#include "tests/support/rig.h"

/* The plugin's elements, ending with NULL. */
extern const char *const element_names[];

/* Adds /BACKEND/limits/GROUP/ELEMENT for each element. The test finds its own with subject(). */
void add_test_of_each_element(const char *group, void (*test)(void));
const char *subject(void);

/* The specs of an element's properties, less those that it has from GStreamer. */
GPtrArray *own_properties(const char *element);

/* The subject, named "it", after the elements that it needs and with settings that give it work. */
char *subject_line(const char *settings);

/* The formats that an element's subject_line() takes, ending with CUV_FORMAT_COUNT. */
const CuvFormat *formats_of(const char *element);

/* Appends the buffer's results as JSON, less the fields that differ between runs and back ends. */
void append_results(GString *text, GstBuffer *buffer);

/* A buffer over the picture's own memory, with its strides in a video meta. */
GstBuffer *buffer_over_picture(const Picture *picture);

/* Sends a buffer with the picture's caps through the rig, and gives its results and a checksum of
 * what came out; or "Error: " and the first error's text. */
char *outcome_of_buffer(Rig *rig, const Picture *picture, GstBuffer *buffer);

void add_guard_tests(void);
void add_layout_tests(void);
void add_manual_tests(void);
void add_memory_tests(void);
void add_property_tests(void);
void add_size_tests(void);
void add_text_tests(void);
