#include "ops/image.h"

#define RGB_AT(r, g, b) .is_rgb = true, .red = (r), .green = (g), .blue = (b)

static const CuvFormatInfo formats[CUV_FORMAT_COUNT] = {
    [CUV_FORMAT_GRAY8] = {"GRAY8", .n_planes = 1, .pixel_bytes = {1}},
    [CUV_FORMAT_GRAY16_LE] = {"GRAY16_LE", .n_planes = 1, .pixel_bytes = {2}},
    [CUV_FORMAT_GRAY16_BE] = {"GRAY16_BE", .n_planes = 1, .pixel_bytes = {2}},
    [CUV_FORMAT_RGB] = {"RGB", .n_planes = 1, .pixel_bytes = {3}, RGB_AT(0, 1, 2)},
    [CUV_FORMAT_BGR] = {"BGR", .n_planes = 1, .pixel_bytes = {3}, RGB_AT(2, 1, 0)},
    [CUV_FORMAT_RGBA] = {"RGBA", .n_planes = 1, .pixel_bytes = {4}, RGB_AT(0, 1, 2)},
    [CUV_FORMAT_BGRA] = {"BGRA", .n_planes = 1, .pixel_bytes = {4}, RGB_AT(2, 1, 0)},
    [CUV_FORMAT_ARGB] = {"ARGB", .n_planes = 1, .pixel_bytes = {4}, RGB_AT(1, 2, 3)},
    [CUV_FORMAT_ABGR] = {"ABGR", .n_planes = 1, .pixel_bytes = {4}, RGB_AT(3, 2, 1)},
    [CUV_FORMAT_NV12] = {"NV12", .n_planes = 2, .pixel_bytes = {1, 2}},
    [CUV_FORMAT_I420] = {"I420", .n_planes = 3, .pixel_bytes = {1, 1, 1}},
};

const CuvFormatInfo *cuv_format_info(CuvFormat format) {
  return &formats[format];
}

static CuvRect rect_in_plane(CuvRect rect, int plane) {
  if (plane == 0)
    return rect;
  return (CuvRect){rect.x / 2, rect.y / 2, cuv_divide_up(rect.width, 2),
                   cuv_divide_up(rect.height, 2)};
}

CuvImage cuv_image_describe(CuvFormat format, int width, int height) {
  CuvImage image = {format, width, height, formats[format].n_planes};
  for (int i = 0; i < image.n_planes; i++) {
    CuvRect size = rect_in_plane((CuvRect){0, 0, width, height}, i);
    image.planes[i] = (CuvPlane){.width = size.width,
                                 .height = size.height,
                                 .pixel_bytes = formats[format].pixel_bytes[i],
                                 .big_endian = format == CUV_FORMAT_GRAY16_BE};
    image.planes[i].stride = cuv_plane_row_bytes(&image.planes[i]);
  }
  return image;
}

int64_t cuv_image_crop_offset(const CuvImage *image, int plane, CuvRect rect) {
  CuvRect part = rect_in_plane(rect, plane);
  return part.y * image->planes[plane].stride + (int64_t)part.x * image->planes[plane].pixel_bytes;
}
