/* Alarm changes that the broker has yet to acknowledge: a numbered file for each, so that they
 * take little memory and outlive the process. One whose file cannot be written keeps its turn, in
 * memory. Calls must not overlap. */
#pragma once

#include <glib.h>

typedef struct Spool Spool;

/* Makes the folder, locks it for as long as the process lives, and finds what waits in it. */
Spool *spool_open(const char *folder, GError **error);

/* Fails only when the spool is full. */
gboolean spool_add(Spool *spool, const char *text, GError **error);
/* Tries again to write those that are only in memory. Returns how many still are. */
guint spool_save(Spool *spool);

/* The number of the oldest that is not yet taken, or 0. */
gsize spool_take(Spool *spool);
char *spool_read(const Spool *spool, gsize number, GError **error);
/* One of these follows each take. */
void spool_remove(Spool *spool, gsize number);
void spool_put_back(Spool *spool, gsize number);

/* Taken or not. */
guint spool_length(const Spool *spool);
