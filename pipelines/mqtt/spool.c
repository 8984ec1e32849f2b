#include "pipelines/mqtt/spool.h"

#include "pipelines/mqtt/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define MOST_CHANGES 100000

struct Spool {
  char *folder;
  GQueue waiting;   /* The numbers that are not taken, in order. */
  GTree *unwritten; /* From a number to its text. */
  gsize last_number;
  guint taken; /* How many are out, to be removed or put back. */
  gboolean has_logged_failure;
};

static char *path_of(const Spool *spool, gsize number) {
  return g_strdup_printf("%s/change-%" G_GSIZE_FORMAT, spool->folder, number);
}

/* 0 for a file that is not a change. */
static gsize number_of(const char *name) {
  guint64 number = 0;
  if (g_str_has_prefix(name, "change-"))
    g_ascii_string_to_unsigned(strchr(name, '-') + 1, 10, 1, G_MAXSSIZE, &number, NULL);
  return number;
}

static int compare_numbers(gconstpointer a, gconstpointer b, gpointer unused) {
  return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) - (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

/* The lock lasts as long as its descriptor, which is never closed. */
static gboolean claim(const char *folder, GError **error) {
  gboolean is_writable = g_mkdir_with_parents(folder, 0700) == 0 && g_access(folder, W_OK) == 0;
  int lock = is_writable ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
    return TRUE;
  return cuv_fail(error, CUV_ERROR_SETTINGS, "Cannot use the spool '%s': %s", folder,
                  errno == EWOULDBLOCK ? "another process has it" : g_strerror(errno));
}

Spool *spool_open(const char *folder, GError **error) {
  g_autoptr(GDir) files = claim(folder, error) ? g_dir_open(folder, 0, error) : NULL;
  if (!files)
    return NULL;
  Spool *spool = g_new0(Spool, 1);
  spool->folder = g_strdup(folder);
  spool->unwritten = g_tree_new_full(compare_numbers, NULL, NULL, g_free);
  for (const char *name; (name = g_dir_read_name(files));)
    if (number_of(name))
      g_queue_push_tail(&spool->waiting, GSIZE_TO_POINTER(number_of(name)));
  g_queue_sort(&spool->waiting, compare_numbers, NULL);
  spool->last_number = GPOINTER_TO_SIZE(g_queue_peek_tail(&spool->waiting));
  return spool;
}

static gboolean write_file(const Spool *spool, gsize number, const char *text, GError **error) {
  g_autofree char *path = path_of(spool, number);
  /* Not synced: a busy disk would hold the alarm up. */
  return g_file_set_contents_full(
      path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600,
      error);
}

guint spool_save(Spool *spool) {
  g_autoptr(GError) error = NULL;
  for (GTreeNode *oldest; (oldest = g_tree_node_first(spool->unwritten));) {
    gpointer number = g_tree_node_key(oldest);
    if (!write_file(spool, GPOINTER_TO_SIZE(number), g_tree_node_value(oldest), &error))
      break;
    g_tree_remove(spool->unwritten, number);
    spool->has_logged_failure = FALSE;
  }
  if (error && !spool->has_logged_failure)
    say("Alarm changes wait in memory until the spool can be written: %s", error->message);
  spool->has_logged_failure |= error != NULL;
  return g_tree_nnodes(spool->unwritten);
}

gboolean spool_add(Spool *spool, const char *text, GError **error) {
  if (spool_length(spool) >= MOST_CHANGES)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "%d changes already wait in '%s'", MOST_CHANGES,
                    spool->folder);
  gpointer number = GSIZE_TO_POINTER(++spool->last_number);
  g_queue_push_tail(&spool->waiting, number);
  g_tree_insert(spool->unwritten, number, g_strdup(text));
  spool_save(spool);
  return TRUE;
}

gsize spool_take(Spool *spool) {
  spool->taken += !g_queue_is_empty(&spool->waiting);
  return GPOINTER_TO_SIZE(g_queue_pop_head(&spool->waiting));
}

char *spool_read(const Spool *spool, gsize number, GError **error) {
  g_autofree char *path = path_of(spool, number);
  char *text = g_strdup(g_tree_lookup(spool->unwritten, GSIZE_TO_POINTER(number)));
  if (!text)
    g_file_get_contents(path, &text, NULL, error);
  return text;
}

void spool_remove(Spool *spool, gsize number) {
  g_autofree char *path = path_of(spool, number);
  if (!g_tree_remove(spool->unwritten, GSIZE_TO_POINTER(number)))
    g_unlink(path);
  spool->taken--;
}

void spool_put_back(Spool *spool, gsize number) {
  g_queue_insert_sorted(&spool->waiting, GSIZE_TO_POINTER(number), compare_numbers, NULL);
  spool->taken--;
}

guint spool_length(const Spool *spool) {
  return spool->waiting.length + spool->taken;
}
