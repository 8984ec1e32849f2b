#include "elements/overlay-labels.h"

enum {
  GAP = 1, /* In pixels, between a label and anything else. */
  /* Labels leave the rest of the picture to be seen. */
  MOST_COVER_PERCENT = 25,
};

/* Where a label lies along one axis, against its subject. */
typedef enum {
  BEFORE,
  FLUSH_START,
  CENTRED,
  FLUSH_END,
  AFTER,
} Side;

typedef struct {
  Side across, down;
  int reach; /* How far off it stands, in two thirds of a line. A thread then leads to it. */
} Slot;

/* In order of preference. The first four are the subject's own corners. */
#define INSIDE_SLOTS 4
static const Slot slots[] = {
    {FLUSH_START, FLUSH_START}, {FLUSH_END, FLUSH_START}, {FLUSH_START, FLUSH_END},
    {FLUSH_END, FLUSH_END},     {CENTRED, BEFORE},        {CENTRED, AFTER},
    {AFTER, CENTRED},           {BEFORE, CENTRED},        {AFTER, BEFORE, 1},
    {BEFORE, BEFORE, 1},        {AFTER, AFTER, 1},        {BEFORE, AFTER, 1},
    {CENTRED, BEFORE, 2},       {CENTRED, AFTER, 2},      {AFTER, CENTRED, 2},
    {BEFORE, CENTRED, 2},       {AFTER, BEFORE, 3},       {BEFORE, BEFORE, 3},
    {AFTER, AFTER, 3},          {BEFORE, AFTER, 3},
};

typedef struct {
  const CuvTag *tag; /* Only during its frame, as is `line`. */
  const CuvLine *line;
  CuvRect subject, rect;
  int slot;
} Placed;

/* Where a label may go. */
typedef enum {
  ROOM_INSIDE,   /* A corner of its area. */
  ROOM_CLEAR,    /* Also beside its subject, where it hides no mark. */
  ROOM_ANYWHERE, /* Even over other marks. */
} Room;

struct CuvLabelLayer {
  GArray *tags;
  GArray *taken; /* Of CuvRect: panels and labels, which no label may cover. */
  GArray *marks; /* Of CuvRect: subjects and threads, which only an urgent one may. */
  GArray *placed, *placed_before; /* On this frame and the last. */
};

CuvLabelLayer *cuv_label_layer_new(void) {
  CuvLabelLayer *layer = g_new0(CuvLabelLayer, 1);
  layer->tags = g_array_new(FALSE, FALSE, sizeof(CuvTag));
  layer->taken = g_array_new(FALSE, FALSE, sizeof(CuvRect));
  layer->marks = g_array_new(FALSE, FALSE, sizeof(CuvRect));
  layer->placed = g_array_new(FALSE, FALSE, sizeof(Placed));
  layer->placed_before = g_array_new(FALSE, FALSE, sizeof(Placed));
  return layer;
}

void cuv_label_layer_free(CuvLabelLayer *layer) {
  g_array_unref(layer->tags);
  g_array_unref(layer->taken);
  g_array_unref(layer->marks);
  g_array_unref(layer->placed);
  g_array_unref(layer->placed_before);
  g_free(layer);
}

static void avoid(CuvLabelLayer *layer, CuvRect rect) {
  if (rect.width > 0)
    g_array_append_val(layer->marks, rect);
}

void cuv_label_layer_add(CuvLabelLayer *layer, const CuvTag *tag) {
  g_array_append_vals(layer->tags, tag, 1);
  if (!tag->names_area)
    avoid(layer, tag->subject);
}

void cuv_label_layer_reserve(CuvLabelLayer *layer, CuvRect rect) {
  CuvRect with_gap = cuv_rect_grow(rect, GAP);
  g_array_append_val(layer->taken, with_gap);
}

static int start_on(Side side, int subject_start, int subject_length, int length, int distance) {
  int spare = subject_length - length;
  const int offsets[] = {[BEFORE] = -length - distance,
                         [FLUSH_START] = 0,
                         [CENTRED] = spare / 2,
                         [FLUSH_END] = spare,
                         [AFTER] = subject_length + distance};
  return subject_start + offsets[side];
}

/* A label that would stick out is pushed onto the canvas, which it must fit. */
static CuvRect rect_in_slot(const Placed *label, CuvRect bounds) {
  const Slot *slot = &slots[label->slot];
  CuvRect subject = label->subject;
  int width = label->line->width, height = cuv_font_line_height(label->line->font);
  int distance = GAP + slot->reach * height * 2 / 3;
  int x = start_on(slot->across, subject.x, subject.width, width, distance);
  int y = start_on(slot->down, subject.y, subject.height, height, distance);
  return (CuvRect){CLAMP(x, 0, bounds.width - width), CLAMP(y, 0, bounds.height - height), width,
                   height};
}

static gboolean meets_any(const GArray *rects, CuvRect rect) {
  for (guint i = 0; i < rects->len; i++)
    if (cuv_rects_meet(g_array_index(rects, CuvRect, i), rect))
      return TRUE;
  return FALSE;
}

static CuvPoint centre_of(CuvRect rect) {
  return (CuvPoint){rect.x + rect.width / 2, rect.y + rect.height / 2};
}

static CuvPoint nearest_in(CuvRect rect, CuvPoint point) {
  return (CuvPoint){CLAMP(point.x, rect.x, rect.x + rect.width - 1),
                    CLAMP(point.y, rect.y, rect.y + rect.height - 1)};
}

static void find_thread(const Placed *label, CuvPoint *start, CuvPoint *end) {
  *end = nearest_in(label->rect, centre_of(label->subject));
  *start = nearest_in(label->subject, *end);
}

/* Empty if there is no thread. */
static CuvRect span_of_thread(const Placed *label) {
  CuvPoint a, b;
  find_thread(label, &a, &b);
  CuvRect span = {MIN(a.x, b.x), MIN(a.y, b.y), ABS(a.x - b.x) + 1, ABS(a.y - b.y) + 1};
  return slots[label->slot].reach > 0 ? span : (CuvRect){0};
}

static gboolean try_slot(const CuvLabelLayer *layer, CuvRect bounds, Placed *label, int slot,
                         Room room) {
  label->slot = slot;
  CuvRect rect = label->rect = rect_in_slot(label, bounds);
  if (slot < INSIDE_SLOTS)
    return label->tag->names_area && rect.width <= label->subject.width &&
           rect.height <= label->subject.height && !meets_any(layer->taken, rect);
  if (meets_any(layer->taken, rect))
    return FALSE;
  return room == ROOM_ANYWHERE ||
         (!meets_any(layer->marks, rect) && !meets_any(layer->taken, span_of_thread(label)));
}

/* The slot of the nearest subject on the last frame, or -1 if none was near. */
static int slot_before(const CuvLabelLayer *layer, const Placed *label) {
  CuvPoint now = centre_of(label->subject);
  int slot = -1, nearest = cuv_font_line_height(label->line->font);
  for (guint i = 0; i < layer->placed_before->len; i++) {
    const Placed *old = &g_array_index(layer->placed_before, Placed, i);
    CuvPoint then = centre_of(old->subject);
    int distance = MAX(ABS(now.x - then.x), ABS(now.y - then.y));
    if (distance < nearest) {
      nearest = distance;
      slot = old->slot;
    }
  }
  return slot;
}

static gboolean try_slots(const CuvLabelLayer *layer, CuvRect bounds, Placed *label,
                          const CuvLine *line, Room room) {
  label->line = line;
  if (line->n_words == 0 || line->width > bounds.width ||
      cuv_font_line_height(line->font) > bounds.height)
    return FALSE;
  /* A thread is given up as soon as there is room nearer. */
  int old = label->tag->names_area ? -1 : slot_before(layer, label);
  if (old >= 0 && slots[old].reach == 0 && try_slot(layer, bounds, label, old, room))
    return TRUE;
  int n_slots = room == ROOM_INSIDE ? INSIDE_SLOTS : G_N_ELEMENTS(slots);
  for (int slot = 0; slot < n_slots; slot++)
    if (try_slot(layer, bounds, label, slot, room))
      return TRUE;
  return FALSE;
}

/* Tags choose in this order, so that no label takes the corner of another's area. */
typedef enum {
  INSIDE_AREAS,
  BESIDE_AREAS,
  BESIDE_PEAKS,
} Round;

/* The first peak's reading matters enough to hide other regions. */
static gboolean find_room(const CuvLabelLayer *layer, CuvRect bounds, Placed *label, Round round,
                          gboolean is_first) {
  const CuvTag *tag = label->tag;
  if (round == INSIDE_AREAS)
    return try_slots(layer, bounds, label, &tag->line, ROOM_INSIDE) ||
           try_slots(layer, bounds, label, &tag->brief, ROOM_INSIDE);
  gboolean is_urgent = is_first && round == BESIDE_PEAKS;
  return try_slots(layer, bounds, label, &tag->line, ROOM_CLEAR) ||
         (is_urgent && try_slots(layer, bounds, label, &tag->line, ROOM_ANYWHERE));
}

static Round round_of(const CuvTag *tag) {
  if (!tag->names_area)
    return BESIDE_PEAKS;
  const CuvLine *shortest = tag->brief.n_words ? &tag->brief : &tag->line;
  gboolean fits = shortest->width <= tag->subject.width &&
                  cuv_font_line_height(shortest->font) <= tag->subject.height;
  return fits ? INSIDE_AREAS : BESIDE_AREAS;
}

static void place_tags(CuvLabelLayer *layer, CuvRect bounds, Round round, guint most) {
  gint64 spare_pixels = (gint64)bounds.width * bounds.height * MOST_COVER_PERCENT / 100;
  gboolean is_first = TRUE;
  for (guint i = 0; i < layer->tags->len && layer->placed->len < most && spare_pixels > 0; i++) {
    const CuvTag *tag = &g_array_index(layer->tags, CuvTag, i);
    if (round_of(tag) != round)
      continue;
    Placed label = {.tag = tag, .subject = tag->subject};
    if (find_room(layer, bounds, &label, round, is_first)) {
      g_array_append_val(layer->placed, label);
      cuv_label_layer_reserve(layer, label.rect);
      avoid(layer, span_of_thread(&label));
      if (round != INSIDE_AREAS)
        spare_pixels -= (gint64)label.rect.width * label.rect.height;
    }
    is_first = FALSE;
  }
}

static void draw_thread(const Placed *label, const CuvCanvas *canvas) {
  CuvPoint start, end;
  find_thread(label, &start, &end);
  int width = 1 + label->rect.height / 32;
  cuv_canvas_stroke(canvas, (CuvPoint){start.x - width, start.y - width},
                    (CuvPoint){end.x - width, end.y - width}, 3 * width, CUV_INK_STROKE_SHADOW);
  cuv_canvas_stroke(canvas, start, end, width, label->tag->ink);
}

static void draw_placed(const GArray *placed, const CuvCanvas *canvas) {
  const Placed *labels = (const Placed *)placed->data;
  for (guint i = 0; i < placed->len; i++)
    if (slots[labels[i].slot].reach > 0)
      draw_thread(&labels[i], canvas);
  for (guint i = 0; i < placed->len; i++) {
    CuvRect rect = labels[i].rect;
    const CuvTag *tag = labels[i].tag;
    cuv_canvas_prefetch(canvas, rect);
    cuv_canvas_fill(canvas, rect, tag->is_alarmed ? CUV_INK_ALARM_PLATE : CUV_INK_PLATE);
    cuv_line_draw(labels[i].line, canvas, (CuvPoint){rect.x, rect.y},
                  tag->is_alarmed ? CUV_INK_WHITE : tag->ink);
  }
}

void cuv_label_layer_draw(CuvLabelLayer *layer, const CuvCanvas *canvas, int most) {
  for (Round round = INSIDE_AREAS; round <= BESIDE_PEAKS; round++)
    place_tags(layer, cuv_canvas_bounds(canvas), round, most);
  draw_placed(layer->placed, canvas);
  GArray *spare = layer->placed_before;
  layer->placed_before = layer->placed;
  layer->placed = g_array_set_size(spare, 0);
  g_array_set_size(layer->tags, 0);
  g_array_set_size(layer->taken, 0);
  g_array_set_size(layer->marks, 0);
}
