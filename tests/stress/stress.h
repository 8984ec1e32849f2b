/* The parts of the stress program. */
#pragma once

#include <glib.h>

/* Whether CUV_TEST_LONG=1 asks for the counts that take minutes, or all of a GPU's attention. */
gboolean is_long_run(void);

/* Calls `work` on a thread for each index from 0, and waits for them all. */
void run_on_threads(int count, void (*work)(int index, gpointer data), gpointer data);

void add_change_tests(void);
void add_endurance_tests(void);
void add_event_tests(void);
void add_failure_tests(void);
void add_life_tests(void);
void add_tee_tests(void);
