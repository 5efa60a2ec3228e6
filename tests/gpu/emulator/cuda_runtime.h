// Enough of CUDA to run the launcher and the kernels on a CPU, one C++ thread for each CUDA
// thread. Barriers are real, so ThreadSanitizer sees a missing one, and shared memory is a heap
// block of the requested size, so AddressSanitizer sees its bounds. Define __CUDA_ARCH__.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <deque>
#include <thread>
#include <vector>

#define __host__
#define __device__
#define __global__
#define __launch_bounds__(...)

using std::max;
using std::min;

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};
struct float2 {
  float x, y;
};
struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
inline thread_local dim3 threadIdx, blockIdx, blockDim;

namespace emulator {

// Small, so that test sizes reach both sides of the launcher's choices.
constexpr int kMultiprocessors = 3, kSharedBytes = 16 * 1024;

struct Barrier {
  pthread_barrier_t barrier;
  explicit Barrier(unsigned count) { pthread_barrier_init(&barrier, nullptr, count); }
  ~Barrier() { pthread_barrier_destroy(&barrier); }
  void wait() { pthread_barrier_wait(&barrier); }
};

struct Registers {
  uint32_t r[6];
};
struct Warp {
  Barrier barrier{32};
  Registers lanes[2][32];
};

inline thread_local Barrier* block;
inline thread_local Warp* warp;
inline thread_local uint4* shared;
inline thread_local unsigned exchanges;

// Every lane's registers. Two buffers take turns, so one barrier is enough.
inline const Registers* exchange(Registers mine) {
  Registers* lanes = warp->lanes[exchanges++ % 2];
  lanes[threadIdx.x % 32] = mine;
  warp->barrier.wait();
  return lanes;
}

}  // namespace emulator

inline void __syncthreads() { emulator::block->wait(); }
inline uint32_t __float_as_uint(float x) { return std::bit_cast<uint32_t>(x); }
inline float __uint_as_float(uint32_t x) { return std::bit_cast<float>(x); }
inline float __shfl_sync(unsigned, float x, int lane) {
  return __uint_as_float(emulator::exchange({{__float_as_uint(x)}})[lane].r[0]);
}
inline float __shfl_xor_sync(unsigned mask, float x, int bits) {
  return __shfl_sync(mask, x, threadIdx.x % 32 ^ bits);
}
inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t which) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (which >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

using cudaStream_t = void*;
enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration };
enum {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaFuncAttributePreferredSharedMemoryCarveout,
  cudaSharedmemCarveoutMaxShared,
  cudaLaunchAttributeProgrammaticStreamSerialization,
};
struct cudaFuncAttributes {
  int ptxVersion;
};
struct cudaLaunchAttribute {
  int id;
  struct {
    int programmaticStreamSerializationAllowed;
  } val;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration"; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaDeviceGetAttribute(int* value, int which, int) {
  using namespace emulator;
  return *value = which == cudaDevAttrMultiProcessorCount ? kMultiprocessors : kSharedBytes,
         cudaSuccess;
}
inline cudaError_t cudaFuncSetAttribute(auto, int, int) { return cudaSuccess; }
inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, auto) {
  return attributes->ptxVersion = __CUDA_ARCH__ / 10, cudaSuccess;
}

// Each thread walks through the blocks, which have their own shared memory, full of NaN. A thread
// may be a block ahead of another, so races between blocks show too.
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, auto kernel, auto... arguments) {
  const dim3 grid = config->gridDim;
  const unsigned threads = config->blockDim.x;
  if (!threads || threads % 32 || config->dynamicSmemBytes > 48 * 1024) {
    return cudaErrorInvalidConfiguration;
  }
  const std::vector<uint4> poison(config->dynamicSmemBytes / 16, {~0u, ~0u, ~0u, ~0u});
  std::vector<std::vector<uint4>> shared(grid.x * grid.y, poison);
  emulator::Barrier block(threads);
  std::deque<emulator::Warp> warps(threads / 32);
  std::vector<std::jthread> pool;
  for (unsigned thread = 0; thread < threads; ++thread) {
    pool.emplace_back([&, thread] {
      threadIdx = dim3(thread, 0, 0);
      blockDim = config->blockDim;
      emulator::block = &block;
      emulator::warp = &warps[thread / 32];
      for (unsigned i = 0; i < shared.size(); ++i) {
        blockIdx = dim3(i % grid.x, i / grid.x, 0);
        emulator::shared = shared[i].data();
        kernel(arguments...);
      }
    });
  }
  return cudaSuccess;
}
