/* For sources that are compiled once for each instruction set. Everything in them is static, or is
 * named through CUV_CPU_SYMBOL so that the builds do not collide. */
#pragma once

#include "ops/operations.h"
#include "ops/portable.h"

#include <glib.h>

#define CUV_CPU_SYMBOL(stem) G_PASTE(cuv_cpu_##stem##_, CUV_INSTRUCTION_SET)

#if defined(__AVX512F__)
#define CUV_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define CUV_VECTOR_BYTES 32
#else
#define CUV_VECTOR_BYTES 16
#endif

#define CUV_DECLARE_STEPS(stem, Name) extern const struct Cuv##Name##Steps CUV_CPU_SYMBOL(stem);
CUV_OPERATIONS(CUV_DECLARE_STEPS)
#undef CUV_DECLARE_STEPS
