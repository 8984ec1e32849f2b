#include "tests/reference/transpose.h"

static void assert_plane(CuvOrientation orientation, const Picture *in, const Picture *out,
                         int plane) {
  const CuvPlane *from = &in->image.planes[plane], *to = &out->image.planes[plane];
  for (int64_t y = 0; y < from->height; y++) {
    for (int64_t x = 0; x < from->width; x++) {
      int64_t across = orientation.mirror_x ? from->width - 1 - x : x;
      int64_t down = orientation.mirror_y ? from->height - 1 - y : y;
      int64_t out_x = orientation.swap_axes ? down : across;
      int64_t out_y = orientation.swap_axes ? across : down;
      const guint8 *want = from->data + y * from->stride + x * from->pixel_bytes;
      const guint8 *got = to->data + out_y * to->stride + out_x * to->pixel_bytes;
      for (int byte = 0; byte < from->pixel_bytes; byte++)
        if (got[byte] != want[byte])
          g_error("%s %dx%d, mirror x %d, mirror y %d, swap %d: in plane %d, byte %d of output "
                  "pixel (%d, %d) is %d, not %d",
                  cuv_format_info(in->image.format)->name, in->image.width, in->image.height,
                  orientation.mirror_x, orientation.mirror_y, orientation.swap_axes, plane, byte,
                  (int)out_x, (int)out_y, got[byte], want[byte]);
    }
  }
}

void reference_assert_transpose(CuvOrientation orientation, const Picture *in, const Picture *out) {
  g_assert_cmpint(out->image.format, ==, in->image.format);
  g_assert_cmpint(out->image.width, ==, orientation.swap_axes ? in->image.height : in->image.width);
  g_assert_cmpint(out->image.height, ==,
                  orientation.swap_axes ? in->image.width : in->image.height);
  for (int plane = 0; plane < in->image.n_planes; plane++)
    assert_plane(orientation, in, out, plane);
}
