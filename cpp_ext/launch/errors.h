#pragma once

#include <cuda_runtime.h>

// Reading the last error clears it, so that it cannot be blamed on a later call.
#define RETURN_IF_FAILED(call)                                    \
  if (const cudaError_t status = (call); status != cudaSuccess) { \
    cudaGetLastError();                                           \
    return cudaGetErrorString(status);                            \
  }
