/* Union-find without locks, in shared or device memory. A parent is never greater than its child,
 * so a tree's root is its first member. A Forest has parent(node), shorten(node, ancestor) and
 * slot(node), the parent's address. */
#pragma once

#include "cuda/kernel.cuh"

/* Shortens the path as it goes. When many threads do so at once, chains halve at each step. */
template <typename Forest> CUV_DEVICE uint32_t find_root(const Forest &forest, uint32_t node) {
  uint32_t parent = forest.parent(node);
  while (parent != node) {
    uint32_t grandparent = forest.parent(parent);
    if (grandparent != parent)
      forest.shorten(node, grandparent);
    node = parent;
    parent = grandparent;
  }
  return node;
}

constexpr uint32_t ALREADY_UNITED = ~0U;

/* Returns the node that has ceased to be a root. */
template <typename Forest> CUV_DEVICE uint32_t unite(const Forest &forest, uint32_t a, uint32_t b) {
  for (;;) {
    /* Both climb in the same step, so that their loads overlap. */
    uint32_t above_a = forest.parent(a), above_b = forest.parent(b);
    while (above_a != above_b && (above_a != a || above_b != b)) {
      uint32_t next_a = forest.parent(above_a), next_b = forest.parent(above_b);
      if (next_a != above_a)
        forest.shorten(a, next_a);
      if (next_b != above_b)
        forest.shorten(b, next_b);
      a = above_a, b = above_b;
      above_a = next_a, above_b = next_b;
    }
    if (above_a == above_b)
      return ALREADY_UNITED;
    uint32_t later = max(a, b);
    b = min(a, b);
    a = atomicCAS(forest.slot(later), later, b);
    if (a == later)
      return later;
  }
}
