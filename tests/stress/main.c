/* What months of use would do to a pipeline. */
#include "tests/stress/ledger.h"
#include "tests/stress/stress.h"
#include "tests/support/rig.h"

typedef struct {
  void (*work)(int index, gpointer data);
  gpointer data;
  int index;
  GThread *thread;
} Task;

gboolean is_long_run(void) {
  return is_switched_on("CUV_TEST_LONG");
}

static gpointer run_task(gpointer data) {
  const Task *task = data;
  task->work(task->index, task->data);
  return NULL;
}

void run_on_threads(int count, void (*work)(int index, gpointer data), gpointer data) {
  Task *tasks = g_new(Task, count);
  for (int i = 0; i < count; i++) {
    tasks[i] = (Task){work, data, i};
    tasks[i].thread = g_thread_new("stress", run_task, &tasks[i]);
  }
  for (int i = 0; i < count; i++)
    g_thread_join(tasks[i].thread);
  g_free(tasks);
}

int main(int argc, char **argv) {
  ledger_restart_without_caches(argv);
  element_suite_init(&argc, &argv);
  ledger_open();
  /* First, since what the others leave with idle threads is freed at any time. */
  add_endurance_tests();
  add_change_tests();
  add_event_tests();
  add_tee_tests();
  add_life_tests();
  add_failure_tests();
  return g_test_run();
}
