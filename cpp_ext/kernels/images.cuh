// The small steps around a backbone's convolutions. For one pair, torch's general kernels spend
// a tenth of the call on them. Feature maps are fp16 with the channels last, in eights.
#pragma once

#include "kernels/formats.cuh"

namespace gazerig {

__device__ inline size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// In place, for patches that never pass through the host.
__global__ void swap_red_blue(uint8_t* bytes, size_t pixels) {
  if (thread_index() >= pixels) return;
  uint8_t* pixel = bytes + 3 * thread_index();
  const uint8_t first = pixel[0];
  pixel[0] = pixel[2];
  pixel[2] = first;
}

struct Affine {
  float mean[3], scale[3];
};

// One or three bytes a pixel become three halves and five zeros.
__global__ void normalize(Halves* target, const uint8_t* bytes, size_t pixels, int channels,
                          Affine affine) {
  if (thread_index() >= pixels) return;
  const uint8_t* pixel = bytes + channels * thread_index();
  float v[8] = {};
#pragma unroll
  for (int c = 0; c < 3; ++c) v[c] = (pixel[c < channels ? c : 0] - affine.mean[c]) * affine.scale[c];
  target[thread_index()] = Halves::of(v);
}

constexpr int kMaxWindow = 3;

struct Pooling {
  int rows, columns, eights, target_rows, target_columns, window, stride, padding;
};

// Positions outside the window or the map repeat one inside, which leaves a maximum as it is.
__global__ void max_pool(Halves* target, const Halves* source, size_t count, Pooling p) {
  if (thread_index() >= count) return;
  const unsigned index = thread_index(), cell = index / p.eights;
  const int column = cell % p.target_columns, row = cell / p.target_columns % p.target_rows;
  const size_t image = cell / p.target_columns / p.target_rows;
  const auto position = [&](int at, int i, int length) {
    return min(max(at * p.stride - p.padding + min(i, p.window - 1), 0), length - 1);
  };
  float best[8];
#pragma unroll
  for (int i = 0; i < kMaxWindow * kMaxWindow; ++i) {
    const int y = position(row, i / kMaxWindow, p.rows);
    const int x = position(column, i % kMaxWindow, p.columns);
    const Halves v = source[((image * p.rows + y) * p.columns + x) * p.eights + index % p.eights];
#pragma unroll
    for (int c = 0; c < 8; ++c) {
      if (i == 0 || v[c] > best[c] || v[c] != v[c]) best[c] = v[c];
    }
  }
  target[index] = Halves::of(best);
}

// The mean over each image's cells, in fp32. A warp takes eight channels of one image.
__global__ void average(float* target, const Halves* source, size_t count, int cells, int eights) {
  const size_t index = thread_index() / kWarp;
  if (index >= count) return;
  float sums[8] = {};
  for (int cell = lane(); cell < cells; cell += kWarp) {
    const Halves v = source[(index / eights * cells + cell) * eights + index % eights];
#pragma unroll
    for (int c = 0; c < 8; ++c) sums[c] += v[c];
  }
#pragma unroll
  for (int c = 0; c < 8; ++c) {
#pragma unroll
    for (int bit = 1; bit < kWarp; bit *= 2) sums[c] += __shfl_xor_sync(kAllLanes, sums[c], bit);
    if (lane() == c) target[8 * index + c] = sums[c] / cells;
  }
}

}  // namespace gazerig
