// The CPU's stand-in for cpp_ext/kernels/intrinsics.cuh. The two matrix instructions follow the
// fragment layouts in the PTX manual, element by element.
#pragma once

#include <cuda_runtime.h>

#include <utility>

namespace gazerig {

inline uint4* shared_memory() { return emulator::shared; }

inline uint32_t pack_halves(float first, float second) {
  const auto bits = [](float x) { return uint32_t{std::bit_cast<uint16_t>(_Float16(x))}; };
  return bits(first) | bits(second) << 16;
}

inline float half_of(uint32_t pair, int which) {
  return std::bit_cast<_Float16>(static_cast<uint16_t>(pair >> 16 * which));
}

inline float2 unpack_halves(uint32_t pair) { return {half_of(pair, 0), half_of(pair, 1)}; }

inline uint32_t subtract_halves(uint32_t a, uint32_t b) {
  return pack_halves(half_of(a, 0) - half_of(b, 0), half_of(a, 1) - half_of(b, 1));
}

inline uint4 load_once(const uint4* address) { return *address; }
inline uint4 load_fresh(const uint4* address) { return *address; }

// Copies land as late as they may.
inline thread_local std::vector<std::pair<uint4*, const uint4*>> copies;
inline void start_copy(uint4* shared, const uint4* global) { copies.emplace_back(shared, global); }
inline void finish_copies() {
  for (const auto& [shared, global] : std::exchange(copies, {})) *shared = *global;
}

inline void let_next_layer_start() {}
inline void wait_for_previous_layer() {}

inline void mma_m16n8k16(float (&c)[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3,
                         uint32_t b0, uint32_t b1) {
  const auto* lanes = emulator::exchange({{a0, a1, a2, a3, b0, b1}});
  const int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    const int row = lane / 4 + (i >= 2 ? 8 : 0), column = lane % 4 * 2 + (i & 1);
    for (int k = 0; k < 16; ++k) {
      const uint32_t a = lanes[row % 8 * 4 + k % 8 / 2].r[row / 8 + k / 8 * 2];
      const uint32_t b = lanes[column * 4 + k % 8 / 2].r[4 + k / 8];
      c[i] += half_of(a, k % 2) * half_of(b, k % 2);
    }
  }
}

inline void mma_m8n8k4(float (&c)[8], uint32_t a0, uint32_t a1, uint32_t b0, uint32_t b1) {
  const auto* lanes = emulator::exchange({{a0, a1, b0, b1}});
  const int lane = threadIdx.x % 32;
  const auto holder = [&](int line) { return (lane & 12) + line % 4 + (line >= 4 ? 16 : 0); };
  for (int i = 0; i < 8; ++i) {
    const int row = (lane & 1) + (i & 2) + (lane >= 16 ? 4 : 0);
    const int column = (i & 4) + (lane & 2) + (i & 1);
    for (int k = 0; k < 4; ++k) {
      c[i] += half_of(lanes[holder(row)].r[k / 2], k % 2) *
              half_of(lanes[holder(column)].r[2 + k / 2], k % 2);
    }
  }
}

}  // namespace gazerig
