/* Files for tests: scratch ones, and real frames, which are not part of the project, from the
 * folder that CUV_TEST_DATA names. */
#pragma once

#include "tests/support/picture.h"

/* The file's path, or NULL if there is no such folder. */
char *data_path(const char *name);

/* A PNG's values unchanged, as GRAY16_BE, GRAY8 (1-bit files as 0 and 255), RGB or RGBA. */
Picture *picture_read_png(const char *path);

/* The named file; or NULL after marking the test as skipped. */
Picture *data_picture_or_skip(const char *name);

/* A path in a folder that is removed when the program ends. The string lasts as long. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *text);
const char *scratch_image(const char *name, const Picture *picture);

/* Asserts that the message starts with `path` and contains `cause`. */
void assert_file_error(const GError *error, const char *path, const char *cause);

/* The folder of the plugin that was built with this program. */
char *build_folder(void);
