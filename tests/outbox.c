/* The MQTT program's order of sending, where a real broker's timing would hide it. */
#include "pipelines/mqtt/outbox.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

static void assert_delivers(Outbox *outbox, LetterKind kind) {
  Letter *letter = outbox_take(outbox);
  g_assert_nonnull(letter);
  g_assert_cmpint(letter->kind, ==, kind);
  outbox_settle(outbox, letter, TRUE);
}

/* A stuck pipeline is left running, and its other branches go on measuring. */
static void test_no_measurement_follows_the_farewell(void) {
  static Outbox *volatile outbox; /* It lasts as long as the process. */
  g_autofree char *folder = g_path_get_dirname(scratch_path("unused"));
  outbox = outbox_new("prefix", "camera", 0, spool_open(folder, NULL));
  outbox_add_measurement(outbox, "{}", 2);
  outbox_close(outbox, "stopped");
  assert_delivers(outbox, LETTER_MEASUREMENT);
  assert_delivers(outbox, LETTER_FAREWELL);
  outbox_add_measurement(outbox, "{}", 2);
  g_assert_null(outbox_take(outbox));
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  g_test_add_func("/outbox/no-measurement-follows-the-farewell",
                  test_no_measurement_follows_the_farewell);
  return g_test_run();
}
