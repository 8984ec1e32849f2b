#include "ops/defect-list.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

#include <string.h>
#include <unistd.h>

static void assert_pixels(const char *bytes, gsize size, const char *expected) {
  g_autoptr(GError) error = NULL;
  g_autoptr(CuvDefectList) list = cuv_defect_list_parse("list.csv", bytes, size, &error);
  g_autoptr(GString) found = g_string_new(error ? error->message : "");
  for (guint i = 0; list && i < list->pixels->len; i++) {
    CuvPixel pixel = g_array_index(list->pixels, CuvPixel, i);
    g_string_append_printf(found, "(%d %d)", pixel.x, pixel.y);
  }
  if (!g_str_equal(found->str, expected))
    g_error("%s\ngives %s", bytes, found->str);
}

static void test_ways_to_save_a_list(void) {
  static const char *const texts[] = {
      "12,34\n0,7\n",
      "12;34\r\n0;7",
      "12\t34\r0\t7\r",
      "  12   34  \n\n\n 0\t\t7\n",
      "12, 34\n0,\t7\n,\n;;\n\x1a",
      "\ufeff12,34\n0,7",
      "\xef\xbb\xbfx,y\n12,34\n0,7",
      "\"x\",\"y\"\n\"12\",\"34\"\n\"0\",\"7\"\n",
      "+012,34.0\n0.000,7.00\n",
      "12,0;34,0\n0,00;7\n",
      "1.200000000000000000e+01 3.4e1\n0.0e+00 7E+00\n",
      "12\u00a034\n0,\u00a07\n",
      ",12,34,,\n,0,7,,\n",
      "# From the maker\n12,34 # hot, 5\n// 1,1\n% 2,2\n\"# a, b\",\n0,7 // cold\n",
      "Defects of camera 12\n12,34\n0,7\n",
      "30 defects\nMade 2024-05-01 10:30\n640x512 sensor\n12,34\n0,7\n",
      "Cam\xe9ra 3\n12,34\n0,7\n",
      "List of x and y\n12 34\n0 7\n",
      "# x and y of each, a row each\n12 34\n0 7\n",
      "sep=;\nSerial;12345\n2024-05-01\nX;Y\n12;34\n0;7\n",
      "a,b\n12,34\n0,7\n",
      "Pixel X  Pixel Y\n12 34\n0 7\n",
      "X (px),Y (px)\npx,px\n---,---\n12,34\n0,7\n",
      "y,x\n34,12\n7,0\n",
      "# y x\n34 12\n7 0\n",
      "rows,cols\n34,12\n7,0\n",
      "Rows;Columns\n34;12\n7;0\n",
      "RowNum,ColNum\n34,12\n7,0\n",
      "r,c\n34,12\n7,0\n",
      "C R\n12 34\n0 7\n",
      "x,y,r,c\n12,34,1,1\n0,7,1,1\n",
      "xcen,ycen\n12,34\n0,7\n",
      "Sony IMX250\n# rows sorted\n12,34\n0,7\n",
      "Row\tColumn\n34\t12\n7\t0\n",
      "posY;pixel_x;\n34;12;\n7;0;\n",
      "Sorted by row, then column\nx,y\n12,34\n0,7\n",
      "x,y\n12,34\n\xef\xbb\xbfy,x\n7,0\n",
      "id,y,x,note\n1,34,12,\"hot, #1\"\n2,7,0,odd; see log\n",
      "x,y,note\n12,34\n0,7,cold\n",
      ",x,y\n0,12,34\n1,0,7\n",
      "# id row col\n1 34 12\n2 7 0\n",
      "#,x,y\n1,12,34\n2,0,7\n",
  };
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    assert_pixels(texts[i], strlen(texts[i]), "(12 34)(0 7)");
  assert_pixels("\xff\xfe"
                "1\0\t\0002\0\r\0\n\0",
                12, "(1 2)");
  assert_pixels("\xfe\xff\0001\0,\0002", 8, "(1 2)");
}

static void test_lists_without_defects(void) {
  static const char *const texts[] = {"# none\n", "x,y\n", "Camera 1\nx,y"};
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    assert_pixels(texts[i], strlen(texts[i]), "");
}

static void assert_refused(const char *text, const char *cause) {
  g_autoptr(GError) error = NULL;
  g_autoptr(CuvDefectList) list = cuv_defect_list_parse("list.csv", text, strlen(text), &error);
  if (list && cuv_defect_list_check(list, 640, 512, &error))
    g_error("This was accepted:\n%s", text);
  assert_file_error(error, "list.csv", cause);
}

static void test_bad_lines_anywhere(void) {
  static const char *const lines[] = {
      "l2,34",     "12,3o",     "1O 2O",    "O,O",      "x,34",  "12,abc",
      "abc,34",    "12",        "12,",      "12.34",    "12:34", "12,34,56",
      "12 34 hot", "hot 12 34", "12.5,34",  "1e1,2",    "0x1,2", "(12, 34)",
      "x=12,y=34", "12.000;34", "1,000;34", "12-14,34", "nan,1", "#DIV/0!,1",
      "1,#N/A",    "#N/A,#N/A", "-1,5",     "640,5",    "5,512", "99999999999,1"};
  static const char *const before[] = {"", "Title\n", "x,y\r\n", "1,1\r", "# x,y\n"};
  for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
    for (gsize j = 0; j < 2 * G_N_ELEMENTS(before); j++) {
      g_autofree char *text = g_strconcat(before[j / 2], lines[i], j % 2 ? "\n2,2\n" : "", NULL);
      assert_refused(text, j < 2 ? "line 1: " : "line 2: ");
    }
  }
}

static void test_unclear_lists(void) {
  static const char *const cases[][2] = {
      {"1,2\nTotal\n", "line 2: \"Total\" is not x and y"},
      {"x,y\nabc,def\n1,2\n", "line 2: "},
      {"Some other file\nof prose\n", "line 1: "},
      {"1,12,34\n2,0,7\n", "a header such as id,x,y"},
      {"id,x,y\n5,12\n", "line 2: \"5,12\" does not match the header"},
      {",x,y\n0,12,\n", "line 2: "},
      {"x,y,kind\n1,2,3,4\n", "line 2: "},
      {"# format: row, then column\n1,2\n", "whether x or y comes first"},
      {"Y (px)  X (px)\n1 2\n", "whether x or y comes first"},
      {"x,y\n# row, column\n1,2\n", "line 2: \"# row, column\" leaves it unclear"},
      {"", "the file is empty"},
      {"\xef\xbb\xbf\r\n,\r\n", "the file is empty"},
      {"ycen,xcen\n1,2\n", "whether x or y comes first"},
      {"# cy cx\n1,2\n", "whether x or y comes first"},
      {"hot_row,hot_col\n1,2\n", "whether x or y comes first"},
      {"rowid colid\n1,2\n", "whether x or y comes first"},
      {"Zeile;Spalte\n1,2\n", "whether x or y comes first"},
      {"i,j\n1,2\n", "whether x or y comes first"},
      {"v,u\n1,2\n", "whether x or y comes first"},
      {"y,y\n1,2\n", "whether x or y comes first"},
      {"row,pixel\n1,2\n", "whether x or y comes first"},
      {"1,1\n\n640,1\n", "line 3: x=640, y=1 lies outside the 640x512 frame"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
    assert_refused(cases[i][0], cases[i][1]);

  g_autoptr(GString) prose = g_string_new("1,2");
  for (int i = 0; i < 1001; i++)
    g_string_prepend(prose, "Words\n");
  assert_refused(prose->str, "line 1: ");
}

static void test_random_bytes_get_a_list_or_a_message(void) {
  static const char alphabet[] = "0123456789,,;\t \r\n\n\"#/xy.e-\xff\xfe\xc2\xa0";
  for (int round = 0; round < 2000; round++) {
    int size = random_between(1, 24);
    g_autofree char *bytes = g_malloc(size);
    for (int i = 0; i < size; i++)
      bytes[i] = alphabet[random_between(0, sizeof alphabet - 1)];
    g_autoptr(GError) error = NULL;
    g_autoptr(CuvDefectList) list = cuv_defect_list_parse("list.csv", bytes, size, &error);
    g_assert_true(list ? !error : g_utf8_validate(error->message, -1, NULL));
  }
}

static void test_files(void) {
  g_autoptr(GError) error = NULL;
  const char *path = scratch_file("list.csv", "3,4\n");
  g_autoptr(CuvDefectList) list = cuv_defect_list_read(path, &error);
  g_assert_no_error(error);
  g_assert_cmpint(g_array_index(list->pixels, CuvPixel, 0).y, ==, 4);

  g_assert_no_errno(truncate(path, CUV_MAX_DEFECT_LIST_BYTES + 1));
  g_assert_null(cuv_defect_list_read(path, &error));
  assert_file_error(error, path, "67108865 bytes are over a defect list's 64 MB");
  g_clear_error(&error);
  g_assert_null(cuv_defect_list_read(scratch_path("absent.csv"), &error));
  assert_file_error(error, scratch_path("absent.csv"), "No such file");
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  g_test_add_func("/defect-list/ways-to-save-a-list", test_ways_to_save_a_list);
  g_test_add_func("/defect-list/lists-without-defects", test_lists_without_defects);
  g_test_add_func("/defect-list/bad-lines-anywhere", test_bad_lines_anywhere);
  g_test_add_func("/defect-list/unclear-lists", test_unclear_lists);
  g_test_add_func("/defect-list/random-bytes", test_random_bytes_get_a_list_or_a_message);
  g_test_add_func("/defect-list/files", test_files);
  return g_test_run();
}
