#include "kernels/images.cuh"

#include "launch/errors.h"
#include "launch/gazerig_launch.h"

using namespace gazerig;

namespace {

template <class Kernel, class... Arguments>
const char* launch(Kernel kernel, size_t threads, void* stream, Arguments... arguments) {
  constexpr unsigned kBlock = 256;
  if (threads == 0) return nullptr;
  if (threads > INT32_MAX) return "the array is too large";
  cudaLaunchConfig_t config = {};
  config.blockDim = dim3(kBlock);
  config.gridDim = dim3((threads + kBlock - 1) / kBlock);
  config.stream = static_cast<cudaStream_t>(stream);
  RETURN_IF_FAILED(cudaLaunchKernelEx(&config, kernel, arguments...));
  return nullptr;
}

}  // namespace

const char* gazerig_swap_red_blue(uint8_t* bytes, size_t pixels, void* stream) {
  return launch(swap_red_blue, pixels, stream, bytes, pixels);
}

const char* gazerig_normalize(void* target, const uint8_t* bytes, size_t pixels, int32_t channels,
                              const float mean[3], const float scale[3], void* stream) {
  if (channels != 1 && channels != 3) return "pixels must have one channel or three";
  const Affine affine = {{mean[0], mean[1], mean[2]}, {scale[0], scale[1], scale[2]}};
  return launch(normalize, pixels, stream, static_cast<Halves*>(target), bytes, pixels, channels,
                affine);
}

const char* gazerig_max_pool(void* target, const void* source, GazerigMap map, int32_t window,
                             int32_t stride, int32_t padding, void* stream) {
  if (map.channels % 8 || window < 1 || window > kMaxWindow || stride < 1 || padding < 0 ||
      2 * padding > window || min(map.rows, map.columns) + 2 * padding < window) {
    return "this pooling is not supported";
  }
  const auto pooled = [&](int length) { return (length + 2 * padding - window) / stride + 1; };
  const Pooling p = {map.rows,            map.columns, map.channels / 8, pooled(map.rows),
                     pooled(map.columns), window,      stride,           padding};
  const size_t count = static_cast<size_t>(map.images) * p.target_rows * p.target_columns * p.eights;
  return launch(max_pool, count, stream, static_cast<Halves*>(target),
                static_cast<const Halves*>(source), count, p);
}

const char* gazerig_average(float* target, const void* source, GazerigMap map, void* stream) {
  if (map.channels % 8) return "the channels must come in eights";
  const size_t count = static_cast<size_t>(map.images) * map.channels / 8;
  return launch(average, count * kWarp, stream, target, static_cast<const Halves*>(source), count,
                map.rows * map.columns, map.channels / 8);
}

const char* gazerig_check_device(void) {
  cudaFuncAttributes compiled;
  RETURN_IF_FAILED(cudaFuncGetAttributes(&compiled, swap_red_blue));
  return nullptr;
}
