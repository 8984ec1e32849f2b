/* What a measuring element found on one frame. A result is reference-counted, and never changes
 * once it is on a buffer. Its bus message and its JSON line are both made from one table. */
#pragma once

#include "ops/mask.h"

#include <gst/base/gstbasetransform.h>

typedef struct CuvResult CuvResult;

typedef enum {
  CUV_FIELD_UINT,    /* 32 bits. */
  CUV_FIELD_COUNT,   /* 64 bits. */
  CUV_FIELD_TIME,    /* A GstClockTime, which is null in JSON when unknown. */
  CUV_FIELD_DOUBLE,  /* Left out unless finite. */
  CUV_FIELD_SAMPLE,  /* 32 bits in counts, reported as a reading. */
  CUV_FIELD_LEVEL,   /* A double in counts, reported as a reading. */
  CUV_FIELD_SPREAD,  /* A double in counts, reported times the scale. */
  CUV_FIELD_BOOLEAN, /* A gboolean. */
  CUV_FIELD_TEXT,    /* Left out when NULL; reported as valid UTF-8. */
  CUV_FIELD_NUMBERS, /* GBytes of little-endian 32-bit integers; left out when NULL. */
  CUV_FIELD_POINTS,  /* The same, as pairs of x and y. */
  CUV_FIELD_SAMPLES, /* An array of samples, in place. */
  CUV_FIELD_RECORDS, /* A pointer to an array of records. */
} CuvFieldKind;

typedef struct CuvField CuvField;

typedef struct {
  const char *name;
  gsize size;
  const CuvField *fields; /* Ends with an empty row. */
} CuvRecordType;

struct CuvField {
  const char *name;
  CuvFieldKind kind;
  gsize offset;                                    /* In the result, or in the record. */
  gboolean (*is_present)(const CuvResult *result); /* NULL for always. */
  gsize count_offset;                              /* Of a list's 32-bit length. */
  const CuvRecordType *item;                       /* For CUV_FIELD_RECORDS. */
};

typedef struct {
  CuvRecordType record; /* Its size and offsets are of a struct that starts with a CuvResult. */
  void (*clear)(CuvResult *result); /* Optional. */
  /* Its element decides which ones matter, by `is_posted`, and nothing else may thin them. */
  gboolean is_event;
} CuvResultType;

struct CuvResult {
  const CuvResultType *type;
  char *source;         /* The element's name. */
  gconstpointer origin; /* Tells elements of one name apart. Never to be followed. */
  gint64 wall_clock;    /* When it was measured, in µs since 1970. */
  GstClockTime timestamp, stream_time, running_time, duration;
  guint64 frame;
  const char *backend; /* Static. Left out if NULL. */
  char *unit;
  double scale, offset; /* A reading is counts x scale + offset. */
  CuvMask *mask;        /* NULL if there was none. */
  gboolean is_posted;   /* Its element put it on the bus. */
};

/* Zeroed, but for its type and a scale of 1. */
CuvResult *cuv_result_new(const CuvResultType *type);
CuvResult *cuv_result_ref(CuvResult *result);
void cuv_result_unref(CuvResult *result);

/* Says that `element` made the result just now, for `buffer`. `unit` is copied, as valid UTF-8. */
void cuv_result_stamp(CuvResult *result, GstBaseTransform *element, const GstBuffer *buffer,
                      guint64 frame, const char *unit);

double cuv_result_reading(const CuvResult *result, double counts);

/* The fields that every result starts with. */
extern const CuvField cuv_result_common_fields[];

/* Where the field's value lies in `record`, or NULL if it has none. */
const void *cuv_field_find(const CuvField *field, const CuvResult *result, const void *record);
/* A single number as it is reported, given where it lies. NaN for other kinds of field. */
double cuv_field_number(const CuvField *field, const CuvResult *result, const void *value);
/* Of CUV_FIELD_SAMPLES or CUV_FIELD_RECORDS. */
guint32 cuv_field_length(const CuvField *field, const void *record);
const void *cuv_field_record(const CuvField *field, const void *record, gsize index);

/* A new structure, as the bus message has it. */
GstStructure *cuv_result_to_structure(const CuvResult *result);

/* For g_date_time_format(), of a time in UTC. */
#define CUV_JSON_TIME_FORMAT "%Y-%m-%dT%H:%M:%S.%fZ"

/* Appends one line, with its newline. */
void cuv_result_append_json(const CuvResult *result, GString *text);

/* Thins a series to one in each `interval`. `last` is the running time of the last one let through,
 * and starts as GST_CLOCK_TIME_NONE. */
gboolean cuv_result_is_due(const CuvResult *result, GstClockTime interval, GstClockTime *last);

typedef enum {
  CUV_RESULT_AS_MESSAGE,
  CUV_RESULT_AS_JSON,
} CuvResultForm;

/* Fails if there is no memory for that form, whose library would end the process. */
gboolean cuv_result_check_room(const CuvResult *result, CuvResultForm form, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvResult, cuv_result_unref)
