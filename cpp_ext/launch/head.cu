#include "launch/gazerig_launch.h"

#include <algorithm>

#include "kernels/head_layer.cuh"
#include "launch/errors.h"

namespace gazerig {
namespace {

constexpr int kMaxWidth = 1 << 19;
constexpr int kMaxBatch = 1 << 20;

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }

struct LayerShape {
  int tiles, feature_chunks, input_chunks;
  size_t chunk_bytes;

  LayerShape(const GazerigHead& head, int index)
      : tiles(divide_up(head.layers[index].outputs, kTileRows)),
        feature_chunks(head.layers[index].reads_features ? divide_up(head.features, kChunkColumns)
                                                         : 0),
        input_chunks(index ? head.layers[index - 1].outputs / kChunkColumns : 0),
        chunk_bytes(kTileRows * kChunkColumns * (4 >> head.format)) {}

  size_t matrix_bytes() const { return chunk_bytes * tiles * (feature_chunks + input_chunks); }
  size_t bytes() const { return matrix_bytes() + sizeof(RowTerms) * tiles * kTileRows; }
};

// Layers write to the two halves of the workspace in turn.
size_t activation_bytes(const GazerigHead& head, int vectors) {
  size_t widest = kChunkColumns;
  for (int i = 0; i + 1 < head.layer_count; ++i) {
    widest = std::max<size_t>(widest, head.layers[i].outputs);
  }
  return widest * vectors * (head.format == GAZERIG_FP32 ? 4 : 2);
}

template <class Format, int Groups>
const char* launch_layers(const GazerigHead& head, const char* weights, LayerArguments layer,
                          float* output, char* workspace, cudaStream_t stream) {
  const auto kernel = head_layer<Format, Groups>;
  int device, multiprocessors, shared_limit;
  cudaFuncAttributes compiled;
  RETURN_IF_FAILED(cudaGetDevice(&device));
  RETURN_IF_FAILED(
      cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  RETURN_IF_FAILED(
      cudaDeviceGetAttribute(&shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  RETURN_IF_FAILED(cudaFuncGetAttributes(&compiled, kernel));

  // The code's target decides, not the device: older code on a new GPU lacks the waits.
  const bool overlap = compiled.ptxVersion >= 90;
  const bool stage = overlap && layer.vectors <= kGroupVectors;
  if (overlap && Groups == 1) {
    RETURN_IF_FAILED(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_limit));
    // Layers that split L1 and shared memory differently cannot share a multiprocessor.
    RETURN_IF_FAILED(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                          cudaSharedmemCarveoutMaxShared));
  }

  const size_t half = activation_bytes(head, layer.vectors);
  for (int i = 0; i < head.layer_count; ++i) {
    const LayerShape shape(head, i);
    layer.weights = reinterpret_cast<const uint4*>(weights);
    layer.terms = reinterpret_cast<const RowTerms*>(weights + shape.matrix_bytes());
    layer.feature_chunks = shape.feature_chunks;
    layer.input_chunks = shape.input_chunks;
    layer.outputs = head.layers[i].outputs;
    layer.rotate = head.layers[i].rotate;
    layer.relu = head.layers[i].relu;
    layer.last = i + 1 == head.layer_count;
    layer.input = workspace + (i + 1) % 2 * half;
    layer.output = layer.last ? static_cast<void*>(output) : workspace + i % 2 * half;
    weights += shape.bytes();

    const int passes = divide_up(layer.vectors, Groups * kGroupVectors);
    // Small blocks leave room for the next layers, which pays where a tile is quick to read.
    const bool small = stage && head.format == GAZERIG_INT8 && shape.tiles > multiprocessors;
    const int wanted = small ? kMaxWarps / 2 : kMaxWarps;
    const int warps = std::min(wanted, std::max(shape.feature_chunks, shape.input_chunks));
    const size_t sum_bytes = sum_floats(Groups, warps) * sizeof(float);
    const size_t staged_bytes = shape.input_chunks * shape.chunk_bytes;
    layer.staged = stage && sum_bytes + staged_bytes <= static_cast<size_t>(shared_limit);

    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(passes, shape.tiles);
    config.blockDim = dim3(warps * kWarp);
    config.dynamicSmemBytes = sum_bytes + (layer.staged ? staged_bytes : 0);
    config.stream = stream;
    config.attrs = &early;
    // The first layer waits in full, so every layer may read the features and R from its start.
    config.numAttrs = overlap && i > 0;
    RETURN_IF_FAILED(cudaLaunchKernelEx(&config, kernel, layer));
  }
  return nullptr;
}

template <class Format>
auto launcher_for(int vectors) {
  if (vectors <= kGroupVectors) return launch_layers<Format, 1>;
  if (vectors <= 2 * kGroupVectors) return launch_layers<Format, 2>;
  return launch_layers<Format, 4>;
}

}  // namespace
}  // namespace gazerig

using namespace gazerig;

const char* gazerig_head_check(const GazerigHead* head) {
  if (head->format < GAZERIG_FP32 || head->format > GAZERIG_INT8) return "unknown weight format";
  if (head->features < 1 || head->features > kMaxWidth) return "the feature width is out of range";
  if (head->layer_count < 1) return "the head has no layers";
  if (!head->layers[0].reads_features || head->layers[0].rotate) {
    return "the first layer must read the features, and has nothing to rotate";
  }
  for (int i = 0; i < head->layer_count; ++i) {
    const int outputs = head->layers[i].outputs;
    if (outputs < 1 || outputs > kMaxWidth) return "a layer's width is out of range";
    if (i + 1 < head->layer_count && outputs % (head->layers[i + 1].rotate ? 96 : 32)) {
      return "a layer is not padded to 32 outputs, or to 96 before a rotation";
    }
  }
  return nullptr;
}

size_t gazerig_head_weight_bytes(const GazerigHead* head) {
  size_t bytes = 0;
  for (int i = 0; i < head->layer_count; ++i) bytes += LayerShape(*head, i).bytes();
  return bytes;
}

size_t gazerig_head_workspace_bytes(const GazerigHead* head, int32_t batch, int32_t views) {
  return 2 * activation_bytes(*head, batch * views);
}

const char* gazerig_head_launch(const GazerigHead* head, const void* weights, const float* features,
                                const float* rotations, float* output, void* workspace,
                                int32_t batch, int32_t views, void* stream) {
  if (const char* fault = gazerig_head_check(head)) return fault;
  if (views != 1 && views != 2) return "the head takes one view or two";
  if (batch < 0 || batch > kMaxBatch) return "the batch size is out of range";
  if (batch == 0) return nullptr;
  if (!weights || !features || !output || !workspace || (views == 2 && !rotations)) {
    return "an array is null";
  }
  if ((reinterpret_cast<uintptr_t>(weights) | reinterpret_cast<uintptr_t>(workspace)) % 16) {
    return "the weights and the workspace must be aligned to 16 bytes";
  }
  LayerArguments layer = {};
  layer.features = features;
  layer.rotations = views == 2 ? rotations : nullptr;
  layer.vectors = batch * views;
  layer.feature_width = head->features;
  const auto launch = head->format == GAZERIG_FP32   ? launch_layers<Fp32, 1>
                      : head->format == GAZERIG_FP16 ? launcher_for<Fp16>(layer.vectors)
                                                     : launcher_for<Int8>(layer.vectors);
  return launch(*head, static_cast<const char*>(weights), layer, output,
                static_cast<char*>(workspace), static_cast<cudaStream_t>(stream));
}
