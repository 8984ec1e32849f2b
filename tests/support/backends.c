#include "tests/support/backends.h"

#include "config.h"
#include "cpu/device.h"
#include "cuda/device.h"
#include "cuda/launch.h"
#include "ops/threads.h"
#include "tests/support/picture.h"

typedef struct {
  void (*test)(CuvWorker *worker);
  gboolean on_gpu;
  CuvCpuLevel level;
} WorkerTest;

gboolean is_switched_on(const char *variable) {
  return g_strcmp0(g_getenv(variable), "1") == 0;
}

void suite_init(int *argc, char ***argv) {
  /* GLib takes the last --seed, so the caller's wins. */
  static char *arguments[64];
  g_assert_cmpint(*argc, <, G_N_ELEMENTS(arguments) - 1);
  arguments[0] = (*argv)[0];
  arguments[1] = "--seed=R02S6a09e667bb67ae853c6ef372a54ff53a";
  for (int i = 1; i < *argc; i++)
    arguments[i + 1] = (*argv)[i];
  *argc += 1;
  *argv = arguments;
  g_test_init(argc, argv, NULL);
  /* The same bands and seams on every machine. */
  cuv_set_thread_limit(5);
}

/* Elements share this device. Its limit is also each kernel's, so the driver refuses a launch that
 * asks for more. */
static void shrink_to_a_t4(CuvDevice *gpu) {
#if CUV_HAVE_CUDA
  CuvGpuLimits *limits = (CuvGpuLimits *)cuv_cuda_limits(&(CuvWorker){.device = gpu});
  limits->sm_count = MIN(limits->sm_count, 40);
  limits->shared_bytes = MIN(limits->shared_bytes, 64 << 10);
#endif
}

CuvDevice *gpu_or_skip(void) {
  /* Kept open, since making a context takes far longer than most tests. */
  static CuvDevice *gpu;
  g_autoptr(GError) error = NULL;
  if (!gpu)
    gpu = cuv_cuda_device_open(-1, &error);
  if (gpu && is_switched_on("CUV_TEST_SMALL_GPU"))
    shrink_to_a_t4(gpu);
  if (gpu)
    return gpu;
  if (is_switched_on("CUV_REQUIRE_GPU") || error->code != CUV_ERROR_NO_GPU)
    g_test_fail_printf("%s", error->message);
  else
    g_test_skip(error->message);
  return NULL;
}

/* From each block to its size. */
static GHashTable *guarded_blocks;

/* Blocks are aligned, so the guard after one is up to 255 bytes away. */
static void *allocate_guarded(CuvDevice *device, CuvSide side, gsize size, GError **error) {
  size = cuv_round_up(size, 256);
  guint8 *block = memset(guarded_new(size, guard_for(size)), PICTURE_FILLER, size);
  g_hash_table_insert(guarded_blocks, block, GSIZE_TO_POINTER(size));
  return block;
}

static void release_guarded(CuvDevice *device, CuvSide side, void *block) {
  guarded_free(block, GPOINTER_TO_SIZE(g_hash_table_lookup(guarded_blocks, block)));
}

/* Puts scratch memory, masks included, between unreadable pages. AddressSanitizer is more exact. */
static CuvDevice *with_guards(CuvDevice *device) {
  static CuvDeviceClass class;
  if (is_sanitized())
    return device;
  if (!guarded_blocks)
    guarded_blocks = g_hash_table_new(NULL, NULL);
  class = *device->class;
  class.allocate = allocate_guarded;
  class.release = release_guarded;
  device->class = &class;
  return device;
}

static CuvDevice *open_device(const WorkerTest *test) {
  if (test->on_gpu) {
    CuvDevice *gpu = gpu_or_skip();
    return gpu ? cuv_device_ref(gpu) : NULL;
  }
  if (test->level <= cuv_cpu_best_level())
    return with_guards(cuv_cpu_device_new(test->level));
  g_test_skip("This processor lacks the instruction set");
  return NULL;
}

static void run_worker_test(gconstpointer data) {
  const WorkerTest *test = data;
  g_autoptr(CuvDevice) device = open_device(test);
  if (!device)
    return;
  g_autoptr(GError) error = NULL;
  g_autoptr(CuvWorker) worker = cuv_worker_new(device, &error);
  g_assert_no_error(error);
  test->test(worker);
}

static void add_one(char *path, WorkerTest test) {
  g_test_add_data_func_full(path, g_memdup2(&test, sizeof test), run_worker_test, g_free);
  g_free(path);
}

void add_worker_test(const char *path, void (*test)(CuvWorker *worker)) {
  for (CuvCpuLevel level = 0; level < CUV_CPU_LEVEL_COUNT; level++)
    add_one(g_strdup_printf("/cpu-%s/%s", cuv_cpu_level_name(level), path),
            (WorkerTest){test, .level = level});
  add_one(g_strdup_printf("/cuda/%s", path), (WorkerTest){test, .on_gpu = TRUE});
}

gboolean is_sanitized(void) {
  extern void __sanitizer_print_stack_trace(void) __attribute__((weak)); // NOLINT
  return __sanitizer_print_stack_trace != NULL;
}

int rounds(int usual) {
  return is_switched_on("CUV_TEST_BRIEF") ? cuv_divide_up(usual, 10) : usual;
}

int step_size(int usual) {
  return is_switched_on("CUV_TEST_BRIEF") ? 10 * usual : usual;
}

gboolean skip_if_brief(void) {
  gboolean brief = is_switched_on("CUV_TEST_BRIEF");
  if (brief)
    g_test_skip("Too long for CUV_TEST_BRIEF");
  return brief;
}

int random_between(int low, int high) {
  return g_test_rand_int_range(low, high + 1);
}

int random_length(int most) {
  int power = 1 << random_between(0, g_bit_storage(most));
  int length = g_test_rand_bit() ? random_between(1, most) : power + random_between(-1, 1);
  return CLAMP(length, 1, most);
}
