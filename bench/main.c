#include "bench/report.h"
#include "bench/timing.h"

#include <locale.h>
#include <stdlib.h>

static const char description[] =
    "Rows are called BACKEND/OPERATION/CASE/SIZE, and a glob such as 'cuda/transpose/*4K' picks\n"
    "some. Ratio is our lead over the better peer. Per pixel is an untuned input's time against\n"
    "its nearest row's. MISS marks a missed target, and SLOW over twice the time per pixel (slow,\n"
    "if the note gives the reason). Real frames come from the folder that CUV_TEST_DATA names.";

static gboolean choose_cpu_level(const char *name, GError **error) {
  for (int level = cuv_cpu_best_level(); level >= 0; level--) {
    if (!name || g_str_equal(name, cuv_cpu_level_name(level))) {
      bench_timing_init(level);
      return TRUE;
    }
  }
  return cuv_fail(error, CUV_ERROR_SETTINGS, "This processor has no level called %s", name);
}

int main(int argc, char **argv) {
  setlocale(LC_CTYPE, "");
  gboolean tsv = FALSE, list = FALSE;
  g_autofree char *level = NULL;
  const GOptionEntry options[] = {
      {"tsv", 0, 0, G_OPTION_ARG_NONE, &tsv, "Print tab-separated values, not Markdown"},
      {"list", 0, 0, G_OPTION_ARG_NONE, &list, "Print the rows' names, and measure nothing"},
      {"cpu-level", 0, 0, G_OPTION_ARG_STRING, &level, "baseline, avx2 or avx512", "LEVEL"},
      {NULL},
  };
  g_autoptr(GError) error = NULL;
  g_autoptr(GOptionContext) context = g_option_context_new("[GLOB...]");
  g_option_context_add_main_entries(context, options, NULL);
  g_option_context_set_description(context, description);
  if (!g_option_context_parse(context, &argc, &argv, &error) || !choose_cpu_level(level, &error)) {
    g_printerr("%s\n", error->message);
    return EXIT_FAILURE;
  }

#define ADD_SUITE(stem) bench_add_##stem();
  BENCH_SUITES(ADD_SUITE)
  BenchStyle table = tsv ? BENCH_TSV : BENCH_MARKDOWN;
  gboolean good = bench_report((const char *const *)argv + 1, list ? BENCH_NAMES : table);
  return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
