/* Properties described as data: one row gives the name, help, range, default and place in a plain
 * settings struct. */
#pragma once

#include <gst/gst.h>

typedef enum {
  CUV_OPTION_BOOLEAN,
  CUV_OPTION_INT,
  CUV_OPTION_UINT, /* The field may have 32 or 64 bits. */
  CUV_OPTION_NANOSECONDS,
  CUV_OPTION_DOUBLE,
  CUV_OPTION_ENUM,
  /* A GRefString, or NULL for unset or empty. Each setting makes a new one, so whoever holds a
   * reference can tell by the pointer that a file should be read again. */
  CUV_OPTION_TEXT,
  /* An array of doubles and an int that counts them. The count may exceed the array, so that the
   * element can refuse the list instead of cutting it. Its default is set by the element. */
  CUV_OPTION_DOUBLES,
} CuvOptionKind;

/* A number's row reads {name, kind, CUV_PLACE(...), least, most, default, help}. */
typedef struct {
  const char *name;
  CuvOptionKind kind;
  gsize offset, size; /* Of the field in the settings. */
  double least, most;
  double fallback; /* The default of anything but a text or a list. */
  const char *help;
  GType (*enum_type)(void);
  const char *fallback_text;
  gsize count_offset;     /* Of the int that counts CUV_OPTION_DOUBLES. */
  gboolean read_at_start; /* Otherwise it may change while playing. */
} CuvOption;

#define CUV_PLACE(Settings, member) offsetof(Settings, member), sizeof(((Settings *)0)->member)

/* Installs the class's properties. `options` is static and ends with an empty row. `settings_of`
 * finds the struct that they describe, which the object lock guards. It gets every default when
 * the element is constructed. A number out of range stops the element from starting.
 *
 * This takes over `constructed`, `set_property`, `get_property` and `change_state`. */
void cuv_options_install(GObjectClass *class, const CuvOption *options,
                         void *(*settings_of)(GObject *element));

/* Call this under the object lock, beside copying the settings. The copy's texts last until the
 * array is unreferenced. */
GPtrArray *cuv_options_hold_texts(GObject *element);

/* Sets a text in the settings that is no property, and is held as theirs are. Under the object
 * lock. */
void cuv_options_set_text(GObject *element, char **field, const char *text);

/* Defines `function`, which returns the type of an enum whose rows are {value, help, nick}. Its
 * first call must come while a class is initialised, which GObject does one at a time. */
#define CUV_DEFINE_ENUM(function, type_name, ...)                                                  \
  static GType function(void) {                                                                    \
    static const GEnumValue values[] = {__VA_ARGS__, {0}};                                         \
    GType type = g_type_from_name(type_name);                                                      \
    return type ? type : g_enum_register_static(type_name, values);                                \
  }
