#include "bench/report.h"

#include "ops/error.h"

#include <stdio.h>
#include <string.h>

#define MOST_AGAINST_NEAREST 2.0

typedef struct {
  char *name;
  BenchMeasure measure;
  gconstpointer data;
  gboolean measured;
  BenchResult result;
  GError *error;
} Row;

static GQueue rows = G_QUEUE_INIT;

/* What a row shows if it was skipped or failed. */
static const BenchResult unmeasured = {.unit = ""};

static Row *find_row(const char *name) {
  for (GList *node = rows.head; node; node = node->next)
    if (g_str_equal(((Row *)node->data)->name, name))
      return node->data;
  return NULL;
}

void bench_add_row(char *name, BenchMeasure measure, gconstpointer data) {
  if (find_row(name))
    g_error("Two rows are called %s", name);
  g_queue_push_tail(&rows, g_memdup2(&(Row){name, measure, data}, sizeof(Row)));
}

static gboolean is_slow(const BenchResult *result) {
  return result->against_nearest > MOST_AGAINST_NEAREST;
}

const BenchResult *bench_result(const char *name, GError **error) {
  Row *row = find_row(name);
  if (!row)
    g_error("No row is called %s", name);
  if (!row->measured) {
    row->measured = TRUE;
    row->result = (BenchResult){.unit = "µs", .note = g_string_new(NULL)};
    row->measure(row->data, &row->result, &row->error);
    if (row->result.reason && is_slow(&row->result))
      bench_note(&row->result, "%s", row->result.reason);
  }
  if (row->error)
    g_propagate_error(error, g_error_copy(row->error));
  return row->error ? NULL : &row->result;
}

void bench_note(BenchResult *result, const char *format, ...) {
  if (result->note->len > 0)
    g_string_append(result->note, "; ");
  va_list arguments;
  va_start(arguments, format);
  g_string_append_vprintf(result->note, format, arguments);
  va_end(arguments);
}

static double advantage_over(const BenchResult *result, double other) {
  return result->higher_is_better ? result->value / other : other / result->value;
}

/* Over the better of the two peers. */
static double ratio(const BenchResult *result) {
  double beside = result->peer.value ? advantage_over(result, result->peer.value) : 0;
  double recorded = result->recorded.value ? advantage_over(result, result->recorded.value) : 0;
  return beside && recorded ? MIN(beside, recorded) : MAX(beside, recorded);
}

static const char *verdict(const BenchResult *result) {
  if (result->target && advantage_over(result, result->target) < 1)
    return "MISS";
  if (is_slow(result))
    return result->reason ? "slow" : "SLOW";
  return "";
}

static gboolean is_skipped(const GError *error) {
  return g_error_matches(error, CUV_ERROR, CUV_ERROR_NO_GPU) ||
         g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
}

typedef struct {
  char text[48];
} Cell;

static int decimals_for_three_digits(double value) {
  if (value == 0 || value >= 100)
    return 0;
  return value < 10 ? 2 : 1;
}

static Cell cell(const char *before, double value, const char *after) {
  Cell made;
  g_snprintf(made.text, sizeof made.text, "%s %.*f %s", before, decimals_for_three_digits(value),
             value, after);
  g_strstrip(made.text);
  return made;
}

/* Empty for a value of 0. */
static Cell optional_cell(const char *before, double value) {
  return value != 0 ? cell(before, value, "") : (Cell){""};
}

static void print_heading(BenchStyle style, int name_width) {
  if (style == BENCH_TSV)
    puts("row\tunit\tours\tpeer\tpeer_value\trecorded\trecorded_value\tratio\ttarget\t"
         "against_nearest\tverdict\tnote");
  if (style == BENCH_MARKDOWN)
    printf("| %-*s |      Ours | Peer beside us | Recorded, H100 | Ratio | Target | Per pixel |  "
           "    | Note |\n|---|--:|--:|--:|--:|--:|--:|---|---|\n",
           name_width, "Row");
}

static void print_tsv(const char *name, const BenchResult *result, const char *mark,
                      const char *note) {
  const BenchFigure *peer = &result->peer, *recorded = &result->recorded;
  printf("%s\t%s\t%g\t%s\t%g\t%s\t%g\t%g\t%g\t%g\t%s\t%s\n", name, result->unit, result->value,
         peer->value ? peer->name : "", peer->value, recorded->value ? recorded->name : "",
         recorded->value, ratio(result), result->target, result->against_nearest, mark, note);
}

static void print_markdown(int name_width, const char *name, const BenchResult *result,
                           const char *mark, const char *note) {
  Cell ours = result == &unmeasured ? (Cell){""} : cell("", result->value, result->unit);
  printf("| %-*s | %10s | %14s | %14s | %5s | %6s | %9s | %4s | %s |\n", name_width, name,
         ours.text, optional_cell(result->peer.name, result->peer.value).text,
         optional_cell(result->recorded.name, result->recorded.value).text,
         optional_cell("", ratio(result)).text, optional_cell("", result->target).text,
         optional_cell("", result->against_nearest).text, mark, note);
}

static void print_result(BenchStyle style, int name_width, const char *name,
                         const BenchResult *result, const char *mark, const char *note) {
  if (style == BENCH_TSV)
    print_tsv(name, result, mark, note);
  else
    print_markdown(name_width, name, result, mark, note);
  fflush(stdout);
}

static gboolean report_row(const char *name, BenchStyle style, int name_width) {
  if (style == BENCH_NAMES)
    return puts(name) >= 0;
  g_autoptr(GError) error = NULL;
  const BenchResult *result = bench_result(name, &error);
  if (!result) {
    print_result(style, name_width, name, &unmeasured, is_skipped(error) ? "skip" : "FAIL",
                 error->message);
    return is_skipped(error);
  }
  print_result(style, name_width, name, result, verdict(result), result->note->str);
  return TRUE;
}

static gboolean is_selected(const char *name, const char *const *globs) {
  for (int i = 0; globs[i]; i++)
    if (g_pattern_match_simple(globs[i], name))
      return TRUE;
  return globs[0] == NULL;
}

static gboolean matches_a_row(const char *glob) {
  for (GList *node = rows.head; node; node = node->next)
    if (g_pattern_match_simple(glob, ((Row *)node->data)->name))
      return TRUE;
  g_printerr("No row matches %s; --list names them all\n", glob);
  return FALSE;
}

gboolean bench_report(const char *const *globs, BenchStyle style) {
  gboolean good = TRUE;
  for (int i = 0; globs[i]; i++)
    good &= matches_a_row(globs[i]);

  g_autoptr(GPtrArray) names = g_ptr_array_new();
  int name_width = 0;
  for (GList *node = rows.head; node; node = node->next) {
    char *name = ((Row *)node->data)->name;
    if (is_selected(name, globs)) {
      g_ptr_array_add(names, name);
      name_width = MAX(name_width, (int)strlen(name));
    }
  }
  print_heading(style, name_width);
  for (guint i = 0; i < names->len; i++)
    good &= report_row(names->pdata[i], style, name_width);
  return good;
}
