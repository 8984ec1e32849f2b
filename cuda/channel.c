#include "ops/channel.h"
#include "cuda/channel.h"
#include "cuda/launch.h"

CUV_DECLARE_FATBIN(channel);

static gboolean mix_channel(CuvWorker *worker, const CuvChannelMix *mix, GError **error) {
  int64_t groups = cuv_divide_up(mix->in.width, CUV_CHANNEL_GROUP) * mix->in.height;
  CuvLaunch launch = {cuv_fatbin_channel, "channel_mix", cuv_divide_up(groups, CUV_CHANNEL_THREADS),
                      CUV_CHANNEL_THREADS};
  return cuv_cuda_launch(worker, &launch, mix, error);
}

const struct CuvChannelSteps cuv_cuda_channel = {mix_channel};
