// The three things that a layer multiplies its weights with, as one lane sees them.
//
// A step covers `kChunks` chunks. `load` only issues reads and `chunk` does the arithmetic, so
// that a warp can have several steps in flight. A lane past the last vector holds zeros.
#pragma once

#include "kernels/formats.cuh"

namespace gazerig {

// The backbone's output: fp32, of any width.
template <class Values>
struct Features {
  static constexpr int kChunks = 1;
  using Loaded = Floats;

  const float* vector;
  int width;  // 0 for an idle lane
  int first_column;
  bool aligned;

  __device__ Loaded load(int step) const {
    const int column = step * kChunkColumns + first_column;
    Loaded loaded = {};
    if (aligned) {
      const auto* pieces = reinterpret_cast<const uint4*>(vector + column);
      if (column < width) loaded = {{pieces[0], pieces[1]}};
    } else {
      float v[8];
#pragma unroll
      for (int i = 0; i < 8; ++i) v[i] = column + i < width ? vector[column + i] : 0.0f;
      loaded = Floats::of(v);
    }
    return loaded;
  }

  __device__ Values chunk(const Loaded& x, int) const {
    return Values::of({x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]});
  }
};

// The previous layer's output for the same view, padded with zeros to whole chunks.
template <class Values>
struct OwnView {
  static constexpr int kChunks = 1;
  using Loaded = Values;

  const Values* first;  // this lane's quarter of chunk 0
  bool active;

  __device__ Loaded load(int step) const {
    Loaded loaded = {};
#pragma unroll
    for (int p = 0; p < Values::kPieces; ++p) {
      if (active) loaded.pieces[p] = load_fresh(first[4 * step].pieces + p);
    }
    return loaded;
  }

  __device__ Values chunk(const Loaded& x, int) const { return x; }
};

// The other view's output, a 3 x D matrix, turned into this view's camera. It is stored as
// 32 columns of x, the same 32 of y and of z, and so on, so one step holds whole 3-vectors.
template <class Values>
struct OtherView {
  static constexpr int kChunks = 3;
  struct Loaded {
    Values axes[3];
  };

  OwnView<Values> other;
  float own_from_other[3][3];

  __device__ Loaded load(int step) const {
    return {{other.load(3 * step), other.load(3 * step + 1), other.load(3 * step + 2)}};
  }

  __device__ Values chunk(const Loaded& x, int axis) const {
    const float(&r)[3] = own_from_other[axis];
    float v[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      v[i] = r[0] * x.axes[0][i] + r[1] * x.axes[1][i] + r[2] * x.axes[2][i];
    }
    return Values::of(v);
  }
};

}  // namespace gazerig
