/* libFuzzer's entry to the defect-list parser. Any bytes give a sound list or a readable error. */
#include "ops/defect-list.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The list, written out plainly, reads back the same. */
static void check_list(const CuvDefectList *list) {
  g_autoptr(GString) plain = g_string_new("x,y\n");
  g_assert_cmpuint(list->lines->len, ==, list->pixels->len);
  for (guint i = 0, last_line = 0; i < list->pixels->len; i++) {
    CuvPixel pixel = g_array_index(list->pixels, CuvPixel, i);
    g_assert_cmpint(MIN(pixel.x, pixel.y), >=, 0);
    g_assert_cmpuint(g_array_index(list->lines, guint, i), >, last_line);
    last_line = g_array_index(list->lines, guint, i);
    g_string_append_printf(plain, "%d,%d\n", pixel.x, pixel.y);
  }
  g_autoptr(CuvDefectList) again = cuv_defect_list_parse("plain", plain->str, plain->len, NULL);
  g_assert_nonnull(again);
  g_assert_cmpmem(again->pixels->data, again->pixels->len * sizeof(CuvPixel), list->pixels->data,
                  list->pixels->len * sizeof(CuvPixel));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  g_autoptr(GError) error = NULL;
  g_autoptr(CuvDefectList) list = cuv_defect_list_parse("list.csv", bytes, size, &error);
  g_assert_true(!list != !error);
  if (list) {
    check_list(list);
    return 0;
  }
  g_assert_true(g_utf8_validate(error->message, -1, NULL));
  g_assert_true(g_str_has_prefix(error->message, "list.csv: "));
  g_assert_cmpuint(strlen(error->message), <, 400);
  return 0;
}
