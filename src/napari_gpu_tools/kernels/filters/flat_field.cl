// Divides out the shading that a flat image shows.
#include "common.h"
#include "filters/pixelwise.h"

// `dark_level` serves where `dark` is null. `means` holds each frame's mean of flat less dark.
KERNEL correct_shading(__global const T *restrict source, __global const FLAT *restrict flat,
                       __global const DARK *restrict dark, float dark_level,
                       __global const float *restrict means, __global float *restrict target,
                       int frame_size)
{
    const float mean = means[frame_index(frame_size)];
    FOR_EACH_PIXEL(at, frame_size) {
        const float offset = dark ? (float)dark[at] : dark_level, light = (float)flat[at] - offset;
        const float corrected = ((float)source[at] - offset) * (mean / light);
        target[at] = light <= 0.0f ? 0.0f : corrected;
    }
}
