/* A flag in host memory with which a kernel says that its result is there. Watching it is some
 * microseconds quicker than waiting for the queue. Kernels raise it with flag.cuh. */
#pragma once

#include "ops/portable.h"

typedef struct {
  uint32_t *word;
} CuvFlag;

#ifndef __CUDACC__
#include "ops/worker.h"

/* Lowers the worker's one flag, for a kernel that is about to be launched. */
gboolean cuv_cuda_flag_prepare(CuvWorker *worker, CuvFlag *flag, GError **error);

/* Returns once the flag is raised; the queue may still be busy. A kernel that fails, or ends
 * without raising it, is an error. */
gboolean cuv_cuda_flag_wait(CuvWorker *worker, CuvFlag flag, GError **error);
#endif
