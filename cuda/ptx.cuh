/* The instructions and declarations that plain C++ cannot express. All inline PTX lives here. */
#pragma once

#include <stdint.h>

#define CUV_DEVICE static __device__ __forceinline__

/* The launch's `shared_bytes`, aligned to 16. */
template <typename T> CUV_DEVICE T *cuv_dynamic_shared() {
  extern __shared__ uint4 dynamic_shared[];
  return reinterpret_cast<T *>(dynamic_shared);
}

/* See CuvLaunch.starts_early. Returns once the kernel ahead has ended and its writes are seen. */
CUV_DEVICE void cuv_wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Once every block has called this or ended, a kernel that starts early may take free room. */
CUV_DEVICE void cuv_let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* 2^x in one instruction, good to 2 units in the last place. Denormal results become 0. */
CUV_DEVICE float cuv_exp2(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/* Copies an aligned word from global to shared memory, without waiting for it where the GPU can. */
CUV_DEVICE void cuv_start_word_copy(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 4;" ::"r"((uint32_t)__cvta_generic_to_shared(to)),
      "l"(from));
#else
  *static_cast<uint32_t *>(to) = __ldg(static_cast<const uint32_t *>(from));
#endif
}

/* Waits for this thread's own copies. Other threads see them after a barrier. */
CUV_DEVICE void cuv_finish_word_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* 1 / x in one instruction, good to 1 unit in the last place. Neither may be denormal. */
CUV_DEVICE float cuv_reciprocal(float x) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/* atomicInc() that releases what came before it and acquires for what follows. Two full fences
 * around a plain one take 0.35 µs longer. */
CUV_DEVICE uint32_t cuv_increment_in_order(uint32_t *counter, uint32_t last) {
  uint32_t before;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(counter), "r"(last)
               : "memory");
  return before;
}

/* From any memory that other blocks may be changing. */
CUV_DEVICE uint4 cuv_load_changing(const uint4 *from) {
  uint4 words;
  asm volatile("ld.relaxed.gpu.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(from)
               : "memory");
  return words;
}

/* atomicAdd() with no reply, which the compiler asks for in a kernel that has a fence. */
CUV_DEVICE void cuv_add_to_global(uint32_t *counter, uint32_t count) {
  asm volatile("red.relaxed.gpu.global.add.u32 [%0], %1;" ::"l"(counter), "r"(count) : "memory");
}

/* Brings a line into the L2 cache. Since that is coherent, no wait need come first. */
CUV_DEVICE void cuv_prefetch_line(const void *global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

/* The nearest float16. */
CUV_DEVICE float cuv_round_to_half(float x) {
  asm("{.reg .f16 h; cvt.rn.f16.f32 h, %0; cvt.f32.f16 %0, h;}" : "+f"(x));
  return x;
}

/* The nearest float16s, in one word. */
CUV_DEVICE uint32_t cuv_pack_halves(float low, float high) {
  uint32_t word;
  asm("{.reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
      : "=r"(word)
      : "f"(low), "f"(high));
  return word;
}

/* On tensor cores, a warp adds A x B to 16 x 8 floats. A is 16 x 8 float16s, and B is 8 x 8.
 * With g = lane / 4 and t = lane % 4, a lane holds two neighbours, 2t and 2t + 1:
 *   a[0] and `upper`: those columns of row g;
 *   a[1] and `lower`: those columns of row g + 8;
 *   b[0]: those rows of column g. */
CUV_DEVICE void cuv_multiply_add_halves(const uint32_t (&a)[2], const uint32_t (&b)[1],
                                        float2 &upper, float2 &lower) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+f"(upper.x), "+f"(upper.y), "+f"(lower.x), "+f"(lower.y)
      : "r"(a[0]), "r"(a[1]), "r"(b[0]));
}

/* Two such products. */
CUV_DEVICE void cuv_multiply_add_halves(const uint32_t (&a)[4], const uint32_t (&b)[2],
                                        float2 &upper, float2 &lower) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(upper.x), "+f"(upper.y), "+f"(lower.x), "+f"(lower.y)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  cuv_multiply_add_halves({a[0], a[1]}, {b[0]}, upper, lower);
  cuv_multiply_add_halves({a[2], a[3]}, {b[1]}, upper, lower);
#endif
}

/* Keeps the compiler from taking apart the expression that gave `x`. */
CUV_DEVICE uint32_t cuv_opaque(uint32_t x) {
  asm("" : "+r"(x));
  return x;
}
