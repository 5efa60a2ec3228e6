// How weights and activations are stored, and how a warp multiplies them.
//
// A warp works on a chunk of 16 rows by 32 columns and on a group of 8 vectors. Each lane has a
// `line` (0 to 7) and a `quarter` (0 to 3). It holds columns [8 quarter, 8 quarter + 8) of rows
// `line` and `line + 8`, and the same columns of vector `line`. A dot product does not care in
// which order it meets its columns, so these are the matrix units' operands as they stand.
#pragma once

#include "kernels/intrinsics.cuh"

namespace gazerig {

#ifdef __CUDA_ARCH__
constexpr int kArch = __CUDA_ARCH__;
#else
constexpr int kArch = 0;
#endif

constexpr int kWarp = 32;
constexpr int kTileRows = 16;
constexpr int kChunkColumns = 32;
constexpr int kGroupVectors = 8;
constexpr unsigned kAllLanes = 0xffffffffu;

__device__ inline int lane() { return threadIdx.x % kWarp; }

// Eight neighbouring values of one row or one vector.
struct Floats {
  using Element = float;
  static constexpr int kPieces = 2;  // of 16 bytes
  uint4 pieces[kPieces];

  __device__ static Floats of(const float (&v)[8]) {
    const auto bits = [&](int i) { return __float_as_uint(v[i]); };
    return {{{bits(0), bits(1), bits(2), bits(3)}, {bits(4), bits(5), bits(6), bits(7)}}};
  }
  __device__ static Element element(float value) { return value; }
  __device__ float operator[](int i) const {
    const uint4& p = pieces[i / 4];
    return __uint_as_float(i % 4 == 0 ? p.x : i % 4 == 1 ? p.y : i % 4 == 2 ? p.z : p.w);
  }
};

struct Halves {
  using Element = uint16_t;
  static constexpr int kPieces = 1;
  uint4 pieces[kPieces];

  __device__ static Halves of(const float (&v)[8]) {
    const auto pair = [&](int i) { return pack_halves(v[i], v[i + 1]); };
    return {{{pair(0), pair(2), pair(4), pair(6)}}};
  }
  __device__ static Element element(float value) { return pack_halves(value, 0) & 0xffff; }
  __device__ float operator[](int i) const {
    const uint4& p = pieces[0];
    const float2 pair = unpack_halves(i < 2 ? p.x : i < 4 ? p.y : i < 6 ? p.z : p.w);
    return i % 2 ? pair.y : pair.x;
  }
};

// The three kinds of sums below hold 16 rows by 8 vectors in fp32, spread over a warp.
// `store` writes them as out[vector * kTileRows + row].

// fp32 weights stay off the matrix units, which would round them to tf32.
struct ScalarSums {
  float sums[kGroupVectors][2] = {};

  __device__ static int line() { return lane() / 4; }
  __device__ static int quarter() { return lane() % 4; }

  __device__ void add(const Floats& upper, const Floats& lower, const Floats& x, int vectors) {
#pragma unroll
    for (int v = 0; v < kGroupVectors; ++v) {
      if (v >= vectors) continue;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float value = __shfl_sync(kAllLanes, x[i], 4 * v + quarter());
        sums[v][0] += upper[i] * value;
        sums[v][1] += lower[i] * value;
      }
    }
  }

  __device__ void store(float* out) const {
#pragma unroll
    for (int i = 0; i < 2 * kGroupVectors; ++i) {
      float sum = sums[i / 2][i % 2];
      sum += __shfl_xor_sync(kAllLanes, sum, 1);
      sum += __shfl_xor_sync(kAllLanes, sum, 2);
      if (quarter() == 0) out[i / 2 * kTileRows + i % 2 * 8 + line()] = sum;
    }
  }
};

#if __CUDA_ARCH__ >= 800
struct MatrixSums {
  float sums[4] = {};

  __device__ static int line() { return lane() / 4; }
  __device__ static int quarter() { return lane() % 4; }

  __device__ void add(const Halves& upper, const Halves& lower, const Halves& x, int) {
    const uint4 &u = upper.pieces[0], &l = lower.pieces[0], &b = x.pieces[0];
    mma_m16n8k16(sums, u.x, l.x, u.y, l.y, b.x, b.y);
    mma_m16n8k16(sums, u.z, l.z, u.w, l.w, b.z, b.w);
  }

  __device__ void store(float* out) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      out[(2 * quarter() + i % 2) * kTileRows + i / 2 * 8 + line()] = sums[i];
    }
  }
};
#else
// Volta's instruction is four separate 8x8x4 products, each on lanes 4q to 4q + 3 and the four
// lanes 16 above them. Each product takes one quarter of the columns.
struct MatrixSums {
  float sums[2][8] = {};

  __device__ static int line() { return lane() % 4 + lane() / 16 * 4; }
  __device__ static int quarter() { return lane() / 4 % 4; }

  __device__ void add(const Halves& upper, const Halves& lower, const Halves& x, int) {
    const uint4 &u = upper.pieces[0], &l = lower.pieces[0], &b = x.pieces[0];
    mma_m8n8k4(sums[0], u.x, u.y, b.x, b.y);
    mma_m8n8k4(sums[1], l.x, l.y, b.x, b.y);
    mma_m8n8k4(sums[0], u.z, u.w, b.z, b.w);
    mma_m8n8k4(sums[1], l.z, l.w, b.z, b.w);
  }

  __device__ void store(float* out) const {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      float sum = sums[i / 8][i % 8];
      sum += __shfl_xor_sync(kAllLanes, sum, 4);
      sum += __shfl_xor_sync(kAllLanes, sum, 8);
      const int row = (i & 8) + lane() / 16 * 4 + (i & 2) + (lane() & 1);
      const int vector = (i & 4) + (lane() & 2) + (i & 1);
      if (quarter() == 0) out[vector * kTileRows + row] = sum;
    }
  }
};
#endif

// A format says how many 16-byte pieces a lane's 16 weights fill, and how to get its two rows.
struct Fp32 {
  using Values = Floats;
  using Sums = ScalarSums;
  static constexpr int kPieces = 4;
  __device__ static Values row(const uint4 (&w)[kPieces], int i) {
    return {{w[2 * i], w[2 * i + 1]}};
  }
};

struct Fp16 {
  using Values = Halves;
  using Sums = MatrixSums;
  static constexpr int kPieces = 2;
  __device__ static Values row(const uint4 (&w)[kPieces], int i) { return {{w[i]}}; }
};

// Stored plus 128. A byte b under the byte 0x64 is the half 1024 + b, so one subtraction of
// 1152 (0x6480) converts two weights exactly.
struct Int8 {
  using Values = Halves;
  using Sums = MatrixSums;
  static constexpr int kPieces = 1;
  __device__ static Values row(const uint4 (&w)[kPieces], int i) {
    const auto pair = [](uint32_t bytes, uint32_t which) {
      return subtract_halves(__byte_perm(bytes, 0x64646464u, which), 0x64806480u);
    };
    const uint32_t a = i ? w[0].z : w[0].x, b = i ? w[0].w : w[0].y;
    return {{{pair(a, 0x4140), pair(a, 0x4342), pair(b, 0x4140), pair(b, 0x4342)}}};
  }
};

}  // namespace gazerig
