/* Runs one test against every back end. */
#pragma once

#include "ops/worker.h"

/* Call first. It fixes the seed unless --seed is given, and turns warnings into failures. */
void suite_init(int *argc, char ***argv);

/* The GPU; or NULL after marking the test as skipped, which CUV_REQUIRE_GPU=1 makes a failure. */
CuvDevice *gpu_or_skip(void);

/* Adds /cpu-baseline/PATH, /cpu-avx2/PATH, /cpu-avx512/PATH and /cuda/PATH. Each gets a new worker.
 * Use one worker for many frames of different sizes, as that finds stale scratch. */
void add_worker_test(const char *path, void (*test)(CuvWorker *worker));

/* Whether the environment variable is 1. */
gboolean is_switched_on(const char *variable);

/* Whether the program was built with a sanitizer. */
gboolean is_sanitized(void);

/* `usual`; or a tenth of it under CUV_TEST_BRIEF=1, which is for slow checkers. */
int rounds(int usual);

/* For a loop that takes every `usual`th case: that; or ten times it under CUV_TEST_BRIEF=1. */
int step_size(int usual);

/* Under CUV_TEST_BRIEF=1, marks the test as skipped and returns TRUE. */
gboolean skip_if_brief(void);

/* From `low` to `high` inclusive, from the test's seed. */
int random_between(int low, int high);

/* From 1 to `most`, with small values and those next to a power of two more likely. */
int random_length(int most);
