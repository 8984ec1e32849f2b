/* PNG and TIFF files. Errors name the file and the cause. Any thread may call these. */
#pragma once

#include "ops/error.h"
#include "ops/image.h"

#define CUV_MAX_FILE_PIXELS ((int64_t)1 << 28)

/* The readers give an image with tight rows, in one block with its pixels: g_free() it. */

/* Grey of 8 to 16 bits, as GRAY8 or GRAY16_LE. Values are the stored ones: no gamma, no scaling. */
CuvImage *cuv_image_file_read(const char *path, GError **error);

/* Grey, palette or RGB of 1 to 16 bits, as GRAY8: 0 where the picture is black or wholly
 * transparent, and 255 elsewhere. Another size is refused before the pixels are read. */
CuvImage *cuv_image_file_read_mask(const char *path, int width, int height, GError **error);

/* Replaces the file atomically with a grey image in host memory. The name's ending picks the
 * format: .png, .tif or .tiff. */
gboolean cuv_image_file_write(const char *path, const CuvImage *image, GError **error);

/* Fails if cuv_image_file_write() is bound to, for the name or its folder. */
gboolean cuv_image_file_check_writable(const char *path, GError **error);

/* The same check of a size as a mask's, for an image that was read before the frame's was known. */
gboolean cuv_image_file_check_size(const char *path, int width, int height, int frame_width,
                                   int frame_height, GError **error);

/* A zeroed grey image like the readers', or NULL if there is no memory for it. */
CuvImage *cuv_grey_image_new(CuvFormat format, int width, int height, GError **error);
