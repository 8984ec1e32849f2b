/* The instructions and declarations that plain C++ cannot express. All inline PTX lives here. */
#pragma once

#include <stdint.h>

/* The launch's `shared_bytes`, aligned to 16. */
template <typename T> static __device__ __forceinline__ T *cuv_dynamic_shared() {
  extern __shared__ uint4 dynamic_shared[];
  return reinterpret_cast<T *>(dynamic_shared);
}

/* See CuvLaunch.starts_early. Returns once the kernel ahead has ended and its writes are seen. */
static __device__ __forceinline__ void cuv_wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Once every block has called this or ended, a kernel that starts early may take free room. */
static __device__ __forceinline__ void cuv_let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* 2^x in one instruction, good to 2 units in the last place. Denormal results become 0. */
static __device__ __forceinline__ float cuv_exp2(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/* Copies an aligned word from global to shared memory, without waiting for it where the GPU can. */
static __device__ __forceinline__ void cuv_start_word_copy(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 4;" ::"r"((uint32_t)__cvta_generic_to_shared(to)),
      "l"(from));
#else
  *static_cast<uint32_t *>(to) = __ldg(static_cast<const uint32_t *>(from));
#endif
}

/* Waits for this thread's own copies. Other threads see them after a barrier. */
static __device__ __forceinline__ void cuv_finish_word_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* 1 / x in one instruction, good to 1 unit in the last place. Neither may be denormal. */
static __device__ __forceinline__ float cuv_reciprocal(float x) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/* atomicInc() that releases what came before it and acquires for what follows. Two full fences
 * around a plain one take 0.35 µs longer. */
static __device__ __forceinline__ uint32_t cuv_increment_in_order(uint32_t *counter,
                                                                  uint32_t last) {
  uint32_t before;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(counter), "r"(last)
               : "memory");
  return before;
}
