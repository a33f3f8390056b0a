// Gives each frame another brightness and contrast.
#include "common.h"
#include "filters/pixelwise.h"

// A frame's line is its mean, its gain, the mean that it gets, and whether its zeros stay.
KERNEL restore_brightness(__global const T *restrict source, __global const float4 *restrict lines,
                          __global float *restrict target, int frame_size)
{
    const float4 line = lines[frame_index(frame_size)];
    const bool is_unchanged = line.s1 == 1.0f && line.s0 == line.s2;
    const bool has_margin = line.s3 != 0.0f;
#define OUT float
#define MAPPED(value)                                               \
    (is_unchanged | (has_margin & ((value) == 0)) ? (float)(value) \
                                                  : ((float)(value) - line.s0) * line.s1 + line.s2)
    MAP_PIXELS(frame_size)
}
