/* Traces the listed regions' outlines from the bit mask. A long outline is too much for one thread,
 * so all are cut at stops: their edges along every 8th row and across every 8th column, and each
 * region's first edge. A thread walks from a stop to the next and counts the points. Pointer
 * jumping then gives each stop its distance to the outline's end, and the thread walks again to
 * write them.
 *
 * Bound by the latency of the longest stretch and of the jumps. */
#include "cuda/block.cuh"
#include "cuda/flag.cuh"
#include "cuda/label-pieces.cuh"
#include "ops/label-contour.h"

constexpr uint32_t SPACING = CUV_LABEL_STOP_SPACING;
/* The last of each SPACING pixels in a word. */
constexpr uint32_t STOP_COLUMNS = ~0U / ((1U << SPACING) - 1) << (SPACING - 1);

/* Where a hop may lead, besides a stop. */
constexpr uint32_t OUTLINE_END = ~0U, AROUND_HOLE = ~1U;

/* Always read and written whole, so that any value which a thread sees is true. */
struct Hop {
  uint32_t to, points;
};

CUV_DEVICE Hop load_hop(const CuvLabelPlan &p, uint32_t index) {
  unsigned long long hop = *static_cast<volatile unsigned long long *>(p.outlines.hops + index);
  return {(uint32_t)hop, (uint32_t)(hop >> 32)};
}

CUV_DEVICE void store_hop(const CuvLabelPlan &p, uint32_t index, Hop hop) {
  *static_cast<volatile unsigned long long *>(p.outlines.hops + index) =
      (unsigned long long)hop.points << 32 | hop.to;
}

/* A left or right side. */
CUV_DEVICE bool is_upright(CuvEdge edge) {
  return edge.side % 2;
}

CUV_DEVICE bool is_stop(CuvEdge edge) {
  return (uint32_t)(is_upright(edge) ? edge.y : edge.x) % SPACING == SPACING - 1;
}

/* Each pixel of the stops' rows has two, and then each pixel of their columns. */
CUV_DEVICE uint32_t hop_index(const CuvLabelPlan &p, CuvEdge stop) {
  uint32_t width = p.job.samples.width;
  if (is_upright(stop))
    return 2 * (stop.y / SPACING * width + stop.x) + stop.side / 2;
  return p.outlines.n_row_stops + 2 * (stop.y * (width / SPACING) + stop.x / SPACING) +
         stop.side / 2;
}

CUV_KERNEL(CUV_LABEL_THREADS) label_find_stops(LABEL_PLAN) {
  uint32_t word = thread_in_grid(), column = word % p.columns, y = word / p.columns;
  take_turn();
  OuterSides sides = outer_sides(p, column, y);
  uint32_t on_row = y % SPACING == SPACING - 1 ? ~0U : 0;
  uint32_t stops[] = {sides.top & STOP_COLUMNS, sides.right & on_row, sides.bottom & STOP_COLUMNS,
                      sides.left & on_row};
  __shared__ uint32_t first;
  uint32_t total, own = __popc(stops[0]) + __popc(stops[1]) + __popc(stops[2]) + __popc(stops[3]);
  uint32_t before = block_sum_before(own, &total);
  if (threadIdx.x == 0)
    first = total ? atomicAdd(&p.state->n_stops, total) : 0;
  __syncthreads();
  CuvStop *to = p.outlines.stops + first + before;
#pragma unroll
  for (uint32_t side = 0; side < 4; side++)
    for (uint32_t left = stops[side]; left; left = without_lowest(left))
      *to++ = {y * p.job.samples.width + column * WORD_PIXELS + lowest_bit(left), side, NOT_LISTED};
}

CUV_DEVICE CuvEdge edge_at(const CuvLabelPlan &p, uint32_t position, uint32_t side) {
  uint32_t width = p.job.samples.width;
  return {(int32_t)(position % width), (int32_t)(position / width), (int32_t)side};
}

CUV_DEVICE CuvEdge first_edge(const CuvLabelPlan &p, uint32_t place) {
  return edge_at(p, p.listed[place].first_pixel, CUV_EDGE_TOP);
}

struct Stretch {
  CuvEdge from;
  uint32_t hop;   /* Its index. */
  uint32_t place; /* Of its region in the list. */
};

/* Calls `visit(stretch, stop)` for the stops found, and with no stop for the first edges. */
template <typename Visit> CUV_DEVICE void visit_stretches(const CuvLabelPlan &p, Visit visit) {
  uint32_t n_listed = count_listed(p), n_stops = p.state->n_stops;
  for (int64_t i = thread_in_grid(); i < (int64_t)n_stops + n_listed; i += threads_in_grid()) {
    CuvStop *stop = i < n_stops ? &p.outlines.stops[i] : nullptr;
    Stretch stretch;
    if (stop) {
      stretch.from = edge_at(p, stop->position, stop->side);
      stretch.hop = hop_index(p, stretch.from);
      stretch.place = stop->place;
    } else {
      stretch.place = i - n_stops;
      stretch.from = first_edge(p, stretch.place);
      stretch.hop = p.outlines.n_grid_stops + stretch.place;
    }
    visit(stretch, stop);
  }
}

CUV_DEVICE bool is_inside(const CuvLabelPlan &p, CuvEdge edge, uint32_t sample) {
  uint32_t x = edge.x;
  return mask_at(p, x / WORD_PIXELS, edge.y) >> x % WORD_PIXELS & 1 &&
         (!p.job.equal || load_sample(p.job.samples, x, edge.y) == sample);
}

/* Calls `emit(index, edge)` for each of the stretch's points, and returns its hop. */
template <typename Emit>
CUV_DEVICE Hop walk(const CuvLabelPlan &p, const Stretch &stretch, Emit emit) {
  CuvEdge edge = stretch.from, end = first_edge(p, stretch.place);
  uint32_t sample = p.job.equal ? load_sample(p.job.samples, edge.x, edge.y) : 0;
  for (uint32_t points = 0;;) {
    CuvTurn turn =
        cuv_edge_turn(is_inside(p, cuv_edge_after(edge, CUV_TURN_NONE), sample),
                      is_inside(p, cuv_edge_after(edge, CUV_TURN_LEFT), sample), p.job.diagonal);
    if (turn != CUV_TURN_RIGHT)
      emit(points++, edge);
    edge = cuv_edge_after(edge, turn);
    if (edge.x == end.x && edge.y == end.y && edge.side == end.side)
      return {OUTLINE_END, points};
    if (is_stop(edge))
      return {hop_index(p, edge), points};
  }
}

CUV_KERNEL(CUV_LABEL_THREADS) label_link_stops(LABEL_PLAN) {
  take_turn();
  visit_stretches(p, [&](Stretch stretch, CuvStop *stop) {
    if (stop) {
      uint32_t id = piece_at(p, stretch.from.x, stretch.from.y);
      stretch.place = stop->place = place_in_list(p, follow_to_root(p, load_piece(p, id), &id));
    }
    if (stretch.place != NOT_LISTED)
      store_hop(p, stretch.hop, walk(p, stretch, [](uint32_t, CuvEdge) {}));
  });
}

/* Needs no barrier: others' jumps only make this one's longer. A hole's outline never ends, which
 * shows when the way comes back here or grows longer than any contour. */
CUV_DEVICE void jump_to_end(const CuvLabelPlan &p, uint32_t index, uint64_t longest) {
  for (Hop hop = load_hop(p, index); hop.to < AROUND_HOLE;) {
    Hop next = load_hop(p, hop.to);
    uint64_t points = (uint64_t)hop.points + next.points;
    hop = {hop.to == index || points > longest ? AROUND_HOLE : next.to, (uint32_t)points};
    store_hop(p, index, hop);
  }
}

CUV_DEVICE void add_up_lengths(const CuvLabelPlan &p) {
  uint32_t n_listed = count_listed(p);
  uint64_t done = 0, added;
  for (uint32_t first = 0; first < n_listed; first += blockDim.x, done += added) {
    uint32_t place = first + threadIdx.x;
    uint64_t length =
        place < n_listed ? max(load_hop(p, p.outlines.n_grid_stops + place).points, 1U) : 0;
    uint64_t end = done + block_sum_before(length, &added) + length;
    if (place < n_listed)
      p.outlines.ends[place] = p.outlines.host_ends[place] = end;
  }
}

CUV_KERNEL(CUV_LABEL_THREADS) label_rank_stops(LABEL_PLAN) {
  take_turn();
  /* A contour has fewer than two points for each pixel. */
  uint64_t longest = 2 * (uint64_t)p.state->totals.largest_area - 1;
  visit_stretches(p, [&](const Stretch &stretch, CuvStop *) {
    if (stretch.place != NOT_LISTED)
      jump_to_end(p, stretch.hop, longest);
  });
  if (is_last_block(&p.state->blocks_done)) {
    add_up_lengths(p);
    raise_flag(p.flag);
  }
}

CUV_KERNEL(CUV_LABEL_THREADS) label_write_points(LABEL_PLAN) {
  take_turn();
  visit_stretches(p, [&](const Stretch &stretch, CuvStop *stop) {
    if (stretch.place == NOT_LISTED)
      return;
    Hop hop = load_hop(p, stretch.hop);
    if (hop.to != OUTLINE_END)
      return;
    int2 *points = reinterpret_cast<int2 *>(p.outlines.points) + p.outlines.ends[stretch.place];
    auto emit = [&](uint32_t index, CuvEdge edge) {
      points[index] = make_int2(p.job.origin_x + edge.x, p.job.origin_y + edge.y);
    };
    /* A hop counts the points from here to the contour's end. */
    bool is_lone_pixel = !stop && hop.points == 0;
    points -= is_lone_pixel ? 1 : hop.points;
    if (is_lone_pixel)
      emit(0, stretch.from);
    else
      walk(p, stretch, emit);
  });
}

/* Points that went to the host as they were found would cross the bus one by one. */
CUV_KERNEL(CUV_LABEL_THREADS) label_send_points(LABEL_PLAN) {
  take_turn();
  uint32_t n_listed = count_listed(p);
  int64_t n_points = n_listed ? p.outlines.ends[n_listed - 1] : 0;
  for (int64_t i = thread_in_grid(); i < n_points; i += threads_in_grid())
    reinterpret_cast<int2 *>(p.outlines.host_points)[i] =
        reinterpret_cast<const int2 *>(p.outlines.points)[i];
  if (is_last_block(&p.state->blocks_done)) {
    if (threadIdx.x == 0)
      p.state->n_stops = 0;
    raise_flag(p.flag);
  }
}
