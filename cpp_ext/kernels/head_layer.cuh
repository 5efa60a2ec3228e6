// One layer of the fusion head: relu(U @ features + W @ rotated input + bias).
//
// A block owns 16 rows and its warps share out the columns, so each weight is read once for up
// to 8 * Groups vectors. Nothing but W @ input depends on the previous layer. Where layers can
// overlap, a block therefore finishes U @ features and brings W into shared memory while the
// layers before it are still running, and the memory bus never waits for them.
#pragma once

#include "kernels/inputs.cuh"

namespace gazerig {

constexpr int kMaxWarps = 8;

struct alignas(16) RowTerms {
  float bias, feature_scale, input_scale, unused;
};

struct LayerArguments {
  const uint4* weights;    // (tiles, feature_chunks + input_chunks, pieces, 32)
  const RowTerms* terms;   // (tiles * 16)
  const float* features;   // (vectors, feature_width)
  const float* rotations;  // (vectors / 2, 3, 3); null with one view
  const void* input;       // (vectors, input_chunks * 32)
  void* output;            // (vectors, outputs); fp32 for the last layer
  int vectors, feature_width, feature_chunks, input_chunks, outputs;
  bool rotate, relu, last;
  bool staged;  // W fits in shared memory, and there is time to put it there
};

// Floats of shared memory: one tile of sums for each warp, and one for the features' part.
__host__ __device__ constexpr int sum_floats(int groups, int warps) {
  return (warps + 1) * groups * kGroupVectors * kTileRows;
}

// This warp's share of weights @ inputs, written to `out`, with `Depth` steps in flight.
template <class Format, int Depth, bool Staged, class Input, int Groups>
__device__ inline void multiply(const uint4* weights, int chunks, const Input (&inputs)[Groups],
                                int vectors, float* out) {
  using Sums = typename Format::Sums;
  constexpr int kChunks = Input::kChunks, kPieces = Format::kPieces;
  const int warps = blockDim.x / kWarp, steps = chunks / kChunks;
  weights += 4 * Sums::line() + Sums::quarter();

  Sums sums[Groups];
  for (int first = threadIdx.x / kWarp; first < steps; first += Depth * warps) {
    typename Input::Loaded x[Depth][Groups];
    uint4 w[Depth][kChunks][kPieces];
    const auto load_weights = [&](int d) {
      const uint4* step = weights + (first + d * warps) * (kChunks * kPieces * kWarp);
#pragma unroll
      for (int i = 0; i < kChunks * kPieces; ++i) {
        w[d][i / kPieces][i % kPieces] = Staged ? step[i * kWarp] : load_once(step + i * kWarp);
      }
    };
#pragma unroll
    for (int d = 0; d < Depth; ++d) {
      if (first + d * warps >= steps) break;
      if (!Staged) load_weights(d);
#pragma unroll
      for (int g = 0; g < Groups; ++g) x[d][g] = inputs[g].load(first + d * warps);
    }
#pragma unroll
    for (int d = 0; d < Depth; ++d) {
      if (first + d * warps >= steps) break;
      if (Staged) load_weights(d);
#pragma unroll
      for (int c = 0; c < kChunks; ++c) {
        const auto upper = Format::row(w[d][c], 0), lower = Format::row(w[d][c], 1);
#pragma unroll
        for (int g = 0; g < Groups; ++g) {
          sums[g].add(upper, lower, inputs[g].chunk(x[d][g], c), vectors - g * kGroupVectors);
        }
      }
    }
  }
#pragma unroll
  for (int g = 0; g < Groups; ++g) sums[g].store(out + g * kGroupVectors * kTileRows);
}

template <class Format, int Groups>
struct Block {
  using Values = typename Format::Values;
  using Sums = typename Format::Sums;
  static constexpr int kChunkPieces = Format::kPieces * kWarp;
  static constexpr int kSums = Groups * kGroupVectors * kTileRows;
  // As many steps in flight as 128 registers hold.
  static constexpr bool kLean = Groups == 1 && Format::kPieces < 4 && kArch >= 800;
  static constexpr int kFeatureDepth = kLean ? 4 : 2;
  static constexpr int kOwnDepth = kLean ? 7 : 2;
  static constexpr int kStagedDepth = kLean ? 14 : 4;

  const LayerArguments& layer;
  int first_vector, vectors;
  float* warp_sums;

  __device__ int vector(int group) const {
    return first_vector + group * kGroupVectors + Sums::line();
  }

  __device__ OwnView<Values> input(int group, int partner) const {
    const bool active = vector(group) < layer.vectors;
    const size_t row = active ? vector(group) ^ partner : 0;
    const auto* all = static_cast<const Values*>(layer.input);
    return {all + row * layer.input_chunks * 4 + Sums::quarter(), active};
  }

  __device__ void multiply_features(const uint4* weights) const {
    const int width = layer.feature_width;
    const bool aligned = width % 8 == 0 && reinterpret_cast<uintptr_t>(layer.features) % 16 == 0;
    Features<Values> inputs[Groups];
#pragma unroll
    for (int g = 0; g < Groups; ++g) {
      const bool active = vector(g) < layer.vectors;
      const size_t row = active ? vector(g) : 0;
      inputs[g] = Features<Values>{layer.features + row * width, active ? width : 0,
                                   8 * Sums::quarter(), aligned};
    }
    multiply<Format, kFeatureDepth, false>(weights, layer.feature_chunks, inputs, vectors,
                                           warp_sums);
  }

  template <bool Staged>
  __device__ void multiply_input(const uint4* weights) const {
    if (layer.rotate && layer.rotations) {
      OtherView<Values> inputs[Groups];
#pragma unroll
      for (int g = 0; g < Groups; ++g) {
        inputs[g].other = input(g, 1);
        const size_t pair = inputs[g].other.active ? vector(g) / 2 : 0;
        const float* view0_from_view1 = layer.rotations + 9 * pair;
#pragma unroll
        for (int i = 0; i < 9; ++i) {
          const int transposed = i % 3 * 3 + i / 3;
          inputs[g].own_from_other[i / 3][i % 3] = view0_from_view1[vector(g) % 2 ? transposed : i];
        }
      }
      wait_for_previous_layer();
      constexpr int kDepth = Staged && kLean ? 2 : 1;
      multiply<Format, kDepth, Staged>(weights, layer.input_chunks, inputs, vectors, warp_sums);
    } else {
      OwnView<Values> inputs[Groups];
#pragma unroll
      for (int g = 0; g < Groups; ++g) inputs[g] = input(g, 0);
      wait_for_previous_layer();
      constexpr int kDepth = Staged ? kStagedDepth : kOwnDepth;
      multiply<Format, kDepth, Staged>(weights, layer.input_chunks, inputs, vectors, warp_sums);
    }
  }

  // In a fixed order, so that equal inputs give equal bits.
  __device__ static float sum_over_warps(const float* sums) {
    float total = 0;
#pragma unroll
    for (int warp = 0; warp < kMaxWarps; ++warp) {
      if (warp < static_cast<int>(blockDim.x) / kWarp) total += sums[warp * kSums];
    }
    return total;
  }
};

// Grid: (passes over the weights, tiles). Passes come first, so that they meet in the cache.
template <class Format, int Groups>
__global__ void __launch_bounds__(kWarp* kMaxWarps, Groups < 4 ? 2 : 1)
    head_layer(const LayerArguments layer) {
  using This = Block<Format, Groups>;
  let_next_layer_start();

  const int thread = threadIdx.x, threads = blockDim.x;
  const int feature_pieces = layer.feature_chunks * This::kChunkPieces;
  const int input_pieces = layer.input_chunks * This::kChunkPieces;
  const uint4* u = layer.weights + size_t{blockIdx.y} * (feature_pieces + input_pieces);
  const uint4* w = u + feature_pieces;

  float* feature_part = reinterpret_cast<float*>(shared_memory());
  float* sums = feature_part + This::kSums;
  uint4* staged_w = shared_memory() + sum_floats(Groups, threads / kWarp) / 4;

  const int first_vector = blockIdx.x * Groups * kGroupVectors;
  const int vectors = min(layer.vectors - first_vector, Groups * kGroupVectors);
  const This block{layer, first_vector, vectors, sums + thread / kWarp * This::kSums};
  const int row = blockIdx.y * kTileRows + thread % kTileRows;
  const RowTerms terms = layer.terms[row];

  if (layer.staged) {
    for (int i = thread; i < input_pieces; i += threads) start_copy(staged_w + i, w + i);
  }
  block.multiply_features(u);
  finish_copies();
  __syncthreads();
  for (int i = thread; i < vectors * kTileRows; i += threads) {
    feature_part[i] = terms.bias + terms.feature_scale * This::sum_over_warps(sums + i);
  }
  __syncthreads();

  if (kArch >= 900 && Groups == 1 && layer.staged) {
    block.template multiply_input<true>(staged_w);
  } else {
    block.template multiply_input<false>(w);
  }
  __syncthreads();

  for (int i = thread; i < vectors * kTileRows && row < layer.outputs; i += threads) {
    float y = feature_part[i] + terms.input_scale * This::sum_over_warps(sums + i);
    if (layer.relu && y < 0) y = 0;  // fmaxf would hide a NaN
    const size_t at = static_cast<size_t>(first_vector + i / kTileRows) * layer.outputs + row;
    if (layer.last) {
      static_cast<float*>(layer.output)[at] = y;
    } else {
      static_cast<typename This::Values::Element*>(layer.output)[at] = This::Values::element(y);
    }
  }
}

}  // namespace gazerig
