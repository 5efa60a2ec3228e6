// RGB to BGR in place, for patches that never pass through the host.
#pragma once

#include "kernels/intrinsics.cuh"

namespace gazerig {

__global__ void swap_red_blue(uint8_t* bytes, int pixels) {
  const size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= static_cast<size_t>(pixels)) return;
  uint8_t* pixel = bytes + 3 * index;
  const uint8_t first = pixel[0];
  pixel[0] = pixel[2];
  pixel[2] = first;
}

}  // namespace gazerig
