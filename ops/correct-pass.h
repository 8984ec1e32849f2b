/* The pass that applies the dark frame and the flat field, and its arithmetic. */
#pragma once

#include "ops/plane.h"

/* whole + rest / the formula's denominator, exactly. `fraction` is near the second term. */
typedef struct {
  int32_t whole, rest;
  float fraction;
} CuvMixedNumber;

typedef struct {
  CuvMixedNumber mean_response; /* A pixel's response is its flat less its dark. */
  CuvMixedNumber pedestal;      /* Plus a half, so that the floor rounds. */
  int32_t denominator;          /* Used only with a flat field, and then at most 2^29. */
  int32_t top;                  /* Results are clamped to this. */
  int32_t saturated;            /* Samples from this one up are kept. */
} CuvCorrectFormula;

typedef struct {
  CuvPlane in, out;
  /* Little-endian, as deep as the frame, and without data if absent. Responses are at least 1. */
  CuvPlane dark, response;
  CuvCorrectFormula formula;
} CuvCorrectPass;

/* The nearest integer, for magnitudes below 2^22: adding 1.5 x 2^23 leaves it in the low bits. */
CUV_INLINE int32_t cuv_correct_nearest(float value) {
  union {
    float number;
    int32_t bits;
  } rounder = {0x1.8p23F}, raised = {value + rounder.number};
  return raised.bits - rounder.bits;
}

/* Within 0.1 of signal x mean response / response + the pedestal's fraction, or else just past the
 * end where the result will be clamped. */
CUV_INLINE float cuv_correct_estimate(const CuvCorrectFormula *formula, float signal,
                                      float response) {
  float mean = formula->mean_response.whole + formula->mean_response.fraction;
  float least = -formula->pedestal.whole, most = formula->top - formula->pedestal.whole + 1;
#ifdef __CUDA_ARCH__
  float estimate = __fdividef(signal * mean, response) + formula->pedestal.fraction;
  return fminf(fmaxf(estimate, least), most);
#else
  float estimate = signal * mean / response + formula->pedestal.fraction;
  estimate = estimate > least ? estimate : least;
  return estimate < most ? estimate : most;
#endif
}

/* The floor of signal x mean response / response + the pedestal's fraction. Each quotient is
 * guessed in floating point, and is then right or one too high. The sign of its remainder tells
 * which, and remainders are small, so they survive 32-bit arithmetic that wraps. */
CUV_INLINE int32_t cuv_correct_scale(const CuvCorrectFormula *formula, int32_t signal,
                                     int32_t response) {
  const CuvMixedNumber mean = formula->mean_response, pedestal = formula->pedestal;
  uint32_t carry = cuv_correct_nearest(signal * mean.fraction + response * pedestal.fraction);
  int32_t left = (uint32_t)signal * mean.rest + (uint32_t)response * pedestal.rest -
                 carry * formula->denominator;
  uint32_t dividend = (uint32_t)signal * mean.whole + carry + (left >> 31);

  int32_t quotient = cuv_correct_nearest(cuv_correct_estimate(formula, signal, response));
  left = dividend - (uint32_t)quotient * response;
  return quotient + (left >> 31);
}

CUV_INLINE int32_t cuv_correct_sample(const CuvCorrectFormula *formula, int32_t sample,
                                      int32_t dark, bool has_flat, int32_t response) {
  int32_t signal = sample - dark;
  int32_t result =
      (has_flat ? cuv_correct_scale(formula, signal, response) : signal) + formula->pedestal.whole;
  result = result > 0 ? result : 0;
  result = result < formula->top ? result : formula->top;
  return sample < formula->saturated ? result : sample;
}
