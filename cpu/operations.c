#include "cpu/vector.h"

#define STEPS(stem, Name) .stem = &CUV_CPU_SYMBOL(stem),
const CuvOperations CUV_CPU_SYMBOL(operations) = {CUV_OPERATIONS(STEPS)};
