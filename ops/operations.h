/* The one list of operations. For X(stem, Name), ops/stem.h defines struct CuvNameSteps, the loops
 * that a back end supplies, and cuda/stem.c and cpu/stem.c each define one. */
#pragma once

// clang-format off
#define CUV_OPERATIONS(X) \
  X(channel, Channel) \
  X(correct, Correct) \
  X(transpose, Transpose) \
  X(histogram, Histogram) \
  X(label, Label) \
  X(levels, Levels) \
  X(bilateral, Bilateral) \
  /* end of list */
// clang-format on

typedef struct {
#define CUV_OPERATION_MEMBER(stem, Name) const struct Cuv##Name##Steps *stem;
  CUV_OPERATIONS(CUV_OPERATION_MEMBER)
#undef CUV_OPERATION_MEMBER
} CuvOperations;
