/* Buffers whose metas say unusual or impossible things. */
#include "tests/limits/limits.h"

enum {
  WIDTH = 38,
  HEIGHT = 10,
};

/* The subject must be the first to see the buffer, so those that need results are left out. */
static const char *const readers[] = {"cudabilateral", "cudacorrect", "cudahistogram",
                                      "cudalabel",     "cudalevels",  "cudatranspose",
                                      "visionoverlay"};

/* Without the elements that would come before the subject. */
static void assert_refused(const Picture *picture, GstBuffer *buffer, const char *glob) {
  g_autofree char *line = subject_line("");
  g_autoptr(Rig) rig = rig_new("%s", strstr(line, subject()));
  g_autofree char *outcome = outcome_of_buffer(rig, picture, buffer);
  assert_matches(outcome, glob);
}

static void check_false_plane(const Picture *picture, int plane) {
  int row_bytes = cuv_plane_row_bytes(&picture->image.planes[plane]);
  const int strides[] = {0, row_bytes - 1, -1, -row_bytes, G_MININT, G_MAXINT};
  const gsize offsets[] = {picture->block_size, (gsize)1 << 32, G_MAXSSIZE, -(gsize)row_bytes,
                           G_MAXSIZE};
  for (gsize i = 0; i < G_N_ELEMENTS(strides); i++) {
    GstBuffer *buffer = buffer_over_picture(picture);
    gst_buffer_get_video_meta(buffer)->stride[plane] = strides[i];
    g_autofree char *named = g_strdup_printf("Error: *stride of %d,*", strides[i]);
    assert_refused(picture, buffer, strides[i] < row_bytes ? named : "Error: *bytes, but*needs*");
  }
  for (gsize i = 0; i < G_N_ELEMENTS(offsets); i++) {
    GstBuffer *buffer = buffer_over_picture(picture);
    gst_buffer_get_video_meta(buffer)->offset[plane] = offsets[i];
    assert_refused(picture, buffer, "Error: *bytes, but*needs*");
  }
}

static void check_false_length(const Picture *picture, guint length) {
  enum {
    FRAME_FIELDS = 2,
    FIELDS = 6
  };
  for (int field = 0; field < FIELDS; field++) {
    GstBuffer *buffer = buffer_over_picture(picture);
    GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
    crop->width = crop->height = 4;
    guint *fields[FIELDS] = {&meta->width, &meta->height, &crop->x,
                             &crop->y,     &crop->width,  &crop->height};
    *fields[field] = length;
    assert_refused(picture, buffer,
                   field < FRAME_FIELDS ? "Error: The buffer*" : "Error: A crop meta*");
  }
}

static void test_impossible_layouts(void) {
  static const guint lengths[] = {1 << 30, G_MAXINT, 1U << 31, G_MAXUINT};
  for (const CuvFormat *format = formats_of(subject()); *format != CUV_FORMAT_COUNT; format++) {
    g_autoptr(Picture) picture = picture_new(*format, WIDTH, HEIGHT);
    gboolean is_first = format == formats_of(subject());
    if (is_first || *format == CUV_FORMAT_I420)
      check_false_plane(picture, picture->image.n_planes - 1);
    for (gsize i = 0; is_first && i < G_N_ELEMENTS(lengths); i++)
      check_false_length(picture, lengths[i]);
    assert_refused(picture, gst_buffer_new(), "Error: The buffer has 0 bytes*");
  }
}

static GstBuffer *spread_out(const Picture *picture, gsize offset, int stride, guint8 *bytes,
                             gsize size) {
  const CuvImage *image = &picture->image;
  GstBuffer *buffer = buffer_of_picture(picture);
  GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  /* Planes lie side by side, the last first. */
  for (int i = image->n_planes; i-- > 0; offset += 4 * WIDTH + 1) {
    meta->offset[i] = offset;
    meta->stride[i] = stride;
    for (gsize y = 0; y < (gsize)image->planes[i].height; y++)
      memcpy(bytes + offset + y * stride, cuv_plane_row(&image->planes[i], y),
             cuv_plane_row_bytes(&image->planes[i]));
  }
  gst_buffer_replace_all_memory(buffer,
                                gst_memory_new_wrapped(0, bytes, size, 0, size, NULL, NULL));
  return buffer;
}

static char *outcome_of(const Picture *picture, GstBuffer *buffer) {
  g_autofree char *line = subject_line("");
  g_autoptr(Rig) rig = rig_new("%s", line);
  return outcome_of_buffer(rig, picture, buffer);
}

static void test_unusual_layouts(void) {
  static const struct {
    gsize offset;
    int stride;
  } layouts[] = {{1, 16 * WIDTH + 1}, {0, 1 << 28}, {((gsize)1 << 32) + 3, 16 * WIDTH}};
  for (const CuvFormat *format = formats_of(subject()); *format != CUV_FORMAT_COUNT; format++) {
    g_autoptr(Picture) picture = picture_new(*format, WIDTH, HEIGHT);
    picture_fill_random_bytes(picture);
    g_autofree char *expected = outcome_of(picture, buffer_of_picture(picture));
    g_assert_false(g_str_has_prefix(expected, "Error"));
    for (int i = 0; i < rounds(G_N_ELEMENTS(layouts)); i++) {
      /* Memory between the rows is never touched, and so costs nothing. */
      gsize size = layouts[i].offset + (gsize)layouts[i].stride * HEIGHT;
      guint8 *bytes = guarded_new(size, PICTURE_GUARD_BEFORE);
      g_autofree char *outcome = outcome_of(
          picture, spread_out(picture, layouts[i].offset, layouts[i].stride, bytes, size));
      g_assert_cmpstr(outcome, ==, expected);
      guarded_free(bytes, size);
    }
  }
}

void add_layout_tests(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(readers); i++) {
    g_autofree char *impossible = g_strconcat("limits/impossible-layouts/", readers[i], NULL);
    g_autofree char *unusual = g_strconcat("limits/unusual-layouts/", readers[i], NULL);
    add_element_test(impossible, test_impossible_layouts);
    add_element_test(unusual, test_unusual_layouts);
  }
}
