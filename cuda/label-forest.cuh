/* Union-find without locks, in shared or device memory. A parent is never greater than its child,
 * so a tree's root is its first member. A Forest has parent(node) and slot(node), its address. */
#pragma once

#include "cuda/kernel.cuh"

/* Points the node at its root. When all nodes do so at once, chains halve at each step. */
template <typename Forest>
CUV_DEVICE uint32_t jump_to_root(const Forest &forest, uint32_t node, uint32_t parent) {
  for (uint32_t above; (above = forest.parent(parent)) != parent; parent = above)
    atomicMin(forest.slot(node), above);
  return parent;
}

/* A node on the way to a root, and its parent when that was last read. */
struct Climber {
  uint32_t node, parent;
};

template <typename Forest>
CUV_DEVICE Climber climb(const Forest &forest, Climber from, uint32_t grandparent) {
  if (grandparent != from.parent)
    atomicMin(forest.slot(from.node), grandparent);
  return {from.parent, grandparent};
}

constexpr uint32_t ALREADY_UNITED = ~0U;

/* Returns the node that has ceased to be a root. Only the later root need be found: it can hang
 * from any earlier node of the other tree. */
template <typename Forest> CUV_DEVICE uint32_t unite(const Forest &forest, Climber a, Climber b) {
  for (;;) {
    /* Both climb in the same step, so that their loads overlap. */
    while (a.parent != b.parent &&
           (a.parent > b.parent ? a.parent != a.node : b.parent != b.node)) {
      uint32_t above_a = forest.parent(a.parent), above_b = forest.parent(b.parent);
      a = climb(forest, a, above_a);
      b = climb(forest, b, above_b);
    }
    if (a.parent == b.parent)
      return ALREADY_UNITED;
    uint32_t later = max(a.parent, b.parent);
    b = a.parent < b.parent ? a : b;
    a = {later, atomicCAS(forest.slot(later), later, b.parent)};
    if (a.parent == later)
      return later;
  }
}
