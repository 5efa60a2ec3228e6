/* The C interface to gazerig's kernels. A call only enqueues work on the caller's stream: it
 * allocates nothing, waits for nothing and keeps no state, so it can be captured in a graph and
 * made from any thread. Each returns null, or a static string that says what went wrong. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever the packed layout does. */
#define GAZERIG_HEAD_VERSION 1

enum { GAZERIG_FP32, GAZERIG_FP16, GAZERIG_INT8 };

/* Its input is the previous layer's output; the first layer has only the features. */
typedef struct {
  int32_t outputs; /* a multiple of 32, or of 96 before a rotation; anything in the last layer */
  int32_t reads_features;
  int32_t rotate;
  int32_t relu;
} GazerigLayer;

/* The shape of a head. `gazerig.backends.cuda.packing` makes it, with the packed weights. */
typedef struct {
  int32_t format;
  int32_t features;
  int32_t layer_count;
  const GazerigLayer* layers;
} GazerigHead;

const char* gazerig_head_check(const GazerigHead* head);
size_t gazerig_head_weight_bytes(const GazerigHead* head);
size_t gazerig_head_workspace_bytes(const GazerigHead* head, int32_t batch, int32_t views);

/* All arrays are contiguous and on the device; `weights` and `workspace` are 16-byte aligned. */
const char* gazerig_head_launch(const GazerigHead* head, const void* weights,
                                const float* features,  /* (batch, views, head->features) */
                                const float* rotations, /* (batch, 3, 3); unread with one view */
                                float* output,          /* (batch, views, last layer's outputs) */
                                void* workspace, int32_t batch, int32_t views, void* stream);

const char* gazerig_swap_red_blue(uint8_t* bytes, size_t pixels, void* stream);

/* A feature map in fp16, stored with its channels last and aligned to 16 bytes. */
typedef struct {
  int32_t images, channels, rows, columns;
} GazerigMap;

/* Grey or colour bytes to (pixel - mean) * scale in fp16, padded with zeros to 8 channels. */
const char* gazerig_normalize(void* target, const uint8_t* bytes, size_t pixels, int32_t channels,
                              const float mean[3], const float scale[3], void* stream);
const char* gazerig_max_pool(void* target, const void* source, GazerigMap map, int32_t window,
                             int32_t stride, int32_t padding, void* stream);
const char* gazerig_average(float* target, const void* source, GazerigMap map, void* stream);

/* Whether this build holds code that the current device can run. */
const char* gazerig_check_device(void);

#ifdef __cplusplus
}
#endif
