/* ThreadSanitizer can see neither GLib's mutexes, which are bare futexes, nor GStreamer's reference
 * counts. Preloaded, these stand in front of their functions and declare the order that each gives.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

/* A test may start a program that has no sanitizer. */
#pragma weak __tsan_acquire
#pragma weak __tsan_release

#define REAL(function)                                                                             \
  ({                                                                                               \
    static void *_Atomic found;                                                                    \
    if (!found)                                                                                    \
      found = dlsym(RTLD_NEXT, #function);                                                         \
    (__typeof__(&(function)))found;                                                                \
  })

static void acquire(void *address) {
  if (__tsan_acquire)
    __tsan_acquire(address);
}

static void release(void *address) {
  if (__tsan_release)
    __tsan_release(address);
}

void g_mutex_lock(GMutex *mutex) {
  REAL(g_mutex_lock)(mutex);
  acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex) {
  gboolean locked = REAL(g_mutex_trylock)(mutex);
  if (locked)
    acquire(mutex);
  return locked;
}

void g_mutex_unlock(GMutex *mutex) {
  release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex) {
  release(mutex);
  REAL(g_cond_wait)(cond, mutex);
  acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
  release(mutex);
  gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
  acquire(mutex);
  return signalled;
}

/* The other half is the frame store's atomic read of the count. Memory is released inside
 * GStreamer, where no call can be caught, so whatever holds it speaks for it. */
void gst_mini_object_unref(GstMiniObject *object) {
  release(&object->refcount);
  GstMiniObject *buffer =
      GST_IS_SAMPLE(object) ? GST_MINI_OBJECT(gst_sample_get_buffer(GST_SAMPLE(object))) : object;
  for (guint i = 0; GST_IS_BUFFER(buffer) && i < gst_buffer_n_memory(GST_BUFFER(buffer)); i++)
    release(&gst_buffer_peek_memory(GST_BUFFER(buffer), i)->mini_object.refcount);
  REAL(gst_mini_object_unref)(object);
}
