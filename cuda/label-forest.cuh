/* Union-find without locks, in shared or device memory. A parent is never greater than its child,
 * so a tree's root is its first member. A Forest has parent(node), and slot(node) for atomics. */
#pragma once

#include "cuda/warp.cuh"

/* Shortens the path as it goes. When many threads do so at once, chains halve at each step. */
template <typename Forest> CUV_DEVICE uint32_t find_root(const Forest &forest, uint32_t node) {
  uint32_t parent = forest.parent(node);
  while (parent != node) {
    uint32_t grandparent = forest.parent(parent);
    if (grandparent != parent)
      atomicMin(forest.slot(node), grandparent);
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
        atomicMin(forest.slot(a), next_a);
      if (next_b != above_b)
        atomicMin(forest.slot(b), next_b);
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

/* What a part of a tree adds to its root. An area of 0 is nothing. */
template <typename Peak> struct Gift {
  uint32_t root, area;
  Peak peak;
};

/* Moves the gifts that have the same root as the warp's largest into one lane, so that a large
 * region does not queue up for its own atomics. */
template <typename Peak, typename WarpMax>
CUV_DEVICE Gift<Peak> pool_gifts(Gift<Peak> gift, WarpMax warp_max_peak) {
  int leader = __ffs(__ballot_sync(ALL_LANES, gift.area == warp_max(gift.area))) - 1;
  bool pooled = __shfl_sync(ALL_LANES, gift.root, leader) == gift.root;
  uint32_t area = warp_sum(pooled ? gift.area : 0);
  Peak peak = warp_max_peak(pooled ? gift.peak : 0);
  return pooled ? Gift<Peak>{gift.root, lane_index() == leader ? area : 0, peak} : gift;
}
