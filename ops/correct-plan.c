#include "ops/correct-plan.h"

#include "ops/memory.h"

#define PURPOSE "the repair of defects"

typedef struct {
  const CuvPixelSet *set;
  uint32_t count;
  CuvPixel *pixels; /* In raster order. */
  uint32_t *radii;  /* Of each one's smallest square that has a good pixel. */
} Defects;

typedef struct {
  CuvPixelSet by_rows;
  CuvPixelSet by_columns; /* The same, transposed. */
  uint32_t count;
} Rim;

static void rim_clear(Rim *rim) {
  cuv_pixel_set_clear(&rim->by_rows);
  cuv_pixel_set_clear(&rim->by_columns);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rim, rim_clear)

static int64_t word_count(const CuvPixelSet *set) {
  return cuv_rank_words((int64_t)set->width * set->height);
}

gboolean cuv_pixel_set_init(CuvPixelSet *set, int width, int height, GError **error) {
  *set = (CuvPixelSet){width, height};
  set->words = cuv_allocate(word_count(set), sizeof(CuvRankWord), PURPOSE, error);
  return set->words != NULL;
}

void cuv_pixel_set_clear(CuvPixelSet *set) {
  g_clear_pointer(&set->words, g_free);
}

/* Also makes the set's ranks right. */
static uint32_t count_members(CuvPixelSet *set) {
  uint32_t count = 0;
  for (CuvRankWord *word = set->words; word < set->words + word_count(set); word++) {
    word->before = count;
    count += word->bits ? __builtin_popcount(word->bits) : 0;
  }
  return count;
}

static void list_members(const CuvPixelSet *set, gboolean is_transposed, CuvPixel *pixels) {
  for (int64_t i = 0; i < word_count(set); i++) {
    for (uint32_t bits = set->words[i].bits; bits; bits &= bits - 1) {
      uint32_t position = i * 32 + __builtin_ctz(bits);
      int x = position % set->width, y = position / set->width;
      *pixels++ = is_transposed ? (CuvPixel){y, x} : (CuvPixel){x, y};
    }
  }
}

static gboolean is_inside(const CuvPixelSet *set, int64_t x, int64_t y) {
  return x >= 0 && y >= 0 && x < set->width && y < set->height;
}

static gboolean is_good(const Defects *defects, int64_t x, int64_t y) {
  return is_inside(defects->set, x, y) && !cuv_pixel_set_has(defects->set, x, y);
}

/* Lowers defect i's radius to 1 more than that of the neighbours before it (from 0) or after it
 * (from 4) in raster order. */
static void follow_neighbours(Defects *defects, uint32_t i, int first_neighbour) {
  const CuvPixelSet *set = defects->set;
  for (int neighbour = first_neighbour; neighbour < first_neighbour + 4; neighbour++) {
    CuvPixel at = cuv_correct_neighbour(defects->pixels[i], neighbour);
    if (!is_inside(set, at.x, at.y))
      continue;
    uint32_t rank = cuv_rank(set->words, cuv_pixel_set_position(set, at.x, at.y));
    uint32_t radius = cuv_pixel_set_has(set, at.x, at.y) ? defects->radii[rank] + 1 : 1;
    defects->radii[i] = MIN(defects->radii[i], radius);
  }
}

/* A sweep each way gives exact chessboard distances. */
static void measure_radii(Defects *defects) {
  for (uint32_t i = 0; i < defects->count; i++) {
    defects->radii[i] = G_MAXINT32;
    follow_neighbours(defects, i, 0);
  }
  for (uint32_t i = defects->count; i-- > 0;)
    follow_neighbours(defects, i, 4);
}

static CuvShallowDefect describe_shallow(const Defects *defects, CuvPixel at) {
  CuvShallowDefect defect = {at};
  for (int i = 0; i < 8; i++) {
    CuvPixel neighbour = cuv_correct_neighbour(at, i);
    defect.neighbours |= is_good(defects, neighbour.x, neighbour.y) << i;
  }
  return defect;
}

static void add_square_to_rim(Rim *rim, const Defects *defects, CuvPixel centre) {
  for (int64_t y = (int64_t)centre.y - 2; y <= (int64_t)centre.y + 2; y++) {
    for (int64_t x = (int64_t)centre.x - 2; x <= (int64_t)centre.x + 2; x++) {
      if (is_good(defects, x, y)) {
        cuv_pixel_set_add(&rim->by_rows, x, y);
        cuv_pixel_set_add(&rim->by_columns, y, x);
      }
    }
  }
}

/* Two steps from a source toward its deep defect lies a defect of radius 2. So those have, between
 * them, every deep defect's sources. */
static gboolean find_rim(Rim *rim, const Defects *defects, GError **error) {
  int width = defects->set->width, height = defects->set->height;
  if (!cuv_pixel_set_init(&rim->by_rows, width, height, error) ||
      !cuv_pixel_set_init(&rim->by_columns, height, width, error))
    return FALSE;
  for (uint32_t i = 0; i < defects->count; i++)
    if (defects->radii[i] == 2)
      add_square_to_rim(rim, defects, defects->pixels[i]);
  count_members(&rim->by_columns);
  rim->count = count_members(&rim->by_rows);
  return TRUE;
}

/* The members of row `y` within `reach` of `x`, in a list that starts at `first`. A side that lies
 * outside the frame stays empty. */
static void set_side(CuvDeepDefect *defect, int side, const CuvPixelSet *set, uint32_t first,
                     int64_t x, int64_t y, int64_t reach) {
  if (!is_inside(set, x, y))
    return;
  uint32_t row = cuv_pixel_set_position(set, 0, y);
  defect->begin[side] = first + cuv_rank(set->words, row + MAX(x - reach, 0));
  defect->end[side] = first + cuv_rank(set->words, row + MIN(x + reach + 1, set->width));
}

static CuvDeepDefect describe_deep(const Rim *rim, CuvPixel at, int64_t radius) {
  CuvDeepDefect defect = {at};
  set_side(&defect, 0, &rim->by_rows, 0, at.x, at.y - radius, radius);
  set_side(&defect, 1, &rim->by_rows, 0, at.x, at.y + radius, radius);
  set_side(&defect, 2, &rim->by_columns, rim->count, at.y, at.x - radius, radius - 1);
  set_side(&defect, 3, &rim->by_columns, rim->count, at.y, at.x + radius, radius - 1);
  return defect;
}

static gboolean plan_shallow(CuvRepair *plan, const Defects *defects, GError **error) {
  for (uint32_t i = 0; i < defects->count; i++)
    plan->n_shallow += defects->radii[i] == 1;
  plan->n_deep = defects->count - plan->n_shallow;
  CuvShallowDefect *next = cuv_allocate(plan->n_shallow, sizeof *next, PURPOSE, error);
  if (!next)
    return FALSE;
  plan->shallow = next;
  for (uint32_t i = 0; i < defects->count; i++)
    if (defects->radii[i] == 1)
      *next++ = describe_shallow(defects, defects->pixels[i]);
  return TRUE;
}

static gboolean plan_deep(CuvRepair *plan, const Defects *defects, GError **error) {
  g_auto(Rim) rim = {0};
  if (!find_rim(&rim, defects, error))
    return FALSE;
  plan->n_rim = 2 * rim.count;
  CuvPixel *pixels = cuv_allocate(plan->n_rim, sizeof *pixels, PURPOSE, error);
  if (!pixels)
    return FALSE;
  plan->rim = pixels;
  list_members(&rim.by_rows, FALSE, pixels);
  list_members(&rim.by_columns, TRUE, pixels + rim.count);

  CuvDeepDefect *next = cuv_allocate(plan->n_deep, sizeof *next, PURPOSE, error);
  if (!next)
    return FALSE;
  plan->deep = next;
  for (uint32_t i = 0; i < defects->count; i++) {
    if (defects->radii[i] > 1) {
      *next = describe_deep(&rim, defects->pixels[i], defects->radii[i]);
      plan->most_sources = MAX(plan->most_sources, cuv_count_sources(next));
      next++;
    }
  }
  return TRUE;
}

gboolean cuv_repair_plan(CuvRepair *plan, CuvPixelSet *set, GError **error) {
  *plan = (CuvRepair){0};
  uint32_t count = count_members(set);
  if (count == (int64_t)set->width * set->height)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "No pixel of the %dx%d frame is good: each is listed as a defect, or its flat "
                    "is not above its dark",
                    set->width, set->height);
  if (count > CUV_MAX_DEFECTS)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "%u pixels are defective, and the limit is %d",
                    count, CUV_MAX_DEFECTS);
  if (count == 0)
    return TRUE;

  g_autofree CuvPixel *pixels = cuv_allocate(count, sizeof *pixels, PURPOSE, error);
  g_autofree uint32_t *radii = pixels ? cuv_allocate(count, sizeof *radii, PURPOSE, error) : NULL;
  if (!radii)
    return FALSE;
  Defects defects = {set, count, pixels, radii};
  list_members(set, FALSE, pixels);
  measure_radii(&defects);
  return plan_shallow(plan, &defects, error) &&
         (plan->n_deep == 0 || plan_deep(plan, &defects, error));
}

void cuv_repair_plan_clear(CuvRepair *plan) {
  g_free((void *)plan->shallow);
  g_free((void *)plan->deep);
  g_free((void *)plan->rim);
  *plan = (CuvRepair){0};
}
