/* The host's half of a packed upload. */
#include "ops/pack.h"
#include "tests/support/backends.h"
#include "tests/support/picture.h"

/* The format, spelt out. */
static void assert_pack_holds(const guint8 *pack, gsize size, const Picture *picture) {
  const guint16 *samples = (const guint16 *)picture->image.planes[0].data;
  gsize blocks = (gsize)picture->image.width * picture->image.height / 64;
  const guint32 *heads = (const guint32 *)(pack + 64 * blocks);
  const guint8 *spare = pack + 64 * (blocks + (blocks + 15) / 16);
  gsize wide = 0;
  for (gsize block = 0; block < blocks; block++) {
    guint16 sample = heads[block];
    wide += heads[block] >= 65536;
    for (gsize i = 0, at = 64 * block; i < 64; i++, at++) {
      sample = heads[block] < 65536 ? sample + pack[at] - 128
                                    : pack[at] + 256 * spare[64 * (heads[block] - 65536UL) + i];
      g_assert_cmpuint(sample, ==, samples[at]);
    }
  }
  g_assert_cmpuint(size, ==, spare + 64 * wide - pack);
}

static void test_pack_loses_nothing(void) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 456, 328);
  CuvPack pack = {g_aligned_alloc(1, in->block_size, 64), 456 * 328 / 64};
  for (int jumps = 0; jumps <= 50; jumps += 25) {
    fill_with_walk(in, jumps);
    gsize size = cuv_pack(&pack, in->image.planes[0].data, 3);
    g_assert_cmpuint(size, >, 0);
    assert_pack_holds(pack.bytes, size, in);
  }
  picture_fill_random_bytes(in);
  g_assert_cmpuint(cuv_pack(&pack, in->image.planes[0].data, 3), ==, 0);
  g_aligned_free(pack.bytes);
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  g_test_add_func("/pack/loses-nothing", test_pack_loses_nothing);
  return g_test_run();
}
