// Gives each frame another brightness and contrast.
#include "common.h"
#include "filters/pixelwise.h"

// A frame's line is its mean, its gain, the mean that it gets, and whether its zeros stay.
KERNEL restore_brightness(__global const T *restrict source, __global const float4 *restrict lines,
                          __global float *restrict target, int frame_size)
{
    const float4 line = lines[frame_index(frame_size)];
    const bool is_unchanged = line.s1 == 1.0f && line.s0 == line.s2;
    FOR_EACH_PIXEL(at, frame_size) {
        const float value = source[at];
        const bool stays = is_unchanged | ((value == 0.0f) & (line.s3 != 0.0f));
        target[at] = stays ? value : (value - line.s0) * line.s1 + line.s2;
    }
}
