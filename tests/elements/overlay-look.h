/* Makes colour scenes for visionoverlay, and reads what it drew from the pixels alone. */
#pragma once

#include "tests/support/rig.h"

#define BACKGROUND 40

/* As 0xRRGGBB. */
#define REGION_INK 0x50ff82
#define HISTOGRAM_INK 0x6edcff
#define ALARM_INK 0xff4040

/* Later settings override these, so a test adds the switches that it wants. */
#define BLANK_OVERLAY                                                                              \
  "visionoverlay name=overlay text-size=12 boxes=0 contours=0 peaks=0 areas=0 histogram=0 "        \
  "color-bar=0 alarms=0"

/* Grey, with random alpha and a random layout. */
Picture *scene_new(CuvFormat format, int width, int height);
void scene_paint(Picture *scene, CuvRect rect, int grey);

guint32 colour_at(const Picture *picture, int x, int y);
int count_colour(const Picture *picture, CuvRect within, guint32 colour);
/* The least box round the pixels of a colour, which is empty if there are none. */
CuvRect box_of_colour(const Picture *picture, guint32 colour);

CuvRect whole_of(const Picture *picture);
/* Whether the pixel is in the rectangle, or within `margin` of it. */
gboolean rect_holds(CuvRect rect, int margin, int x, int y);
void assert_rect(CuvRect actual, CuvRect expected);

/* Where the whole of `text` is written, bright on dark, at a size of 12. Empty if it is not. */
CuvRect find_text(const Picture *picture, const char *text);
#define assert_text(picture, text) g_assert_cmpint(find_text(picture, text).width, >, 0)
#define assert_no_text(picture, text) g_assert_cmpint(find_text(picture, text).width, ==, 0)

void add_label_tests(void);
void add_panel_tests(void);
