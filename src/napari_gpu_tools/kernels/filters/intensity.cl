// Linear changes of intensity, each with values of its own for every frame.
#include "common.h"
#include "filters/difference.h"
#include "filters/pixelwise.h"

// `ends` holds each frame's lowest and highest value.
KERNEL invert(__global const T *restrict source, __global T *restrict target,
              __global const T *restrict ends, int frame_size)
{
    const T low = ends[2 * frame_index(frame_size)], high = ends[2 * frame_index(frame_size) + 1];
#define OUT T
#if T_IS_FLOAT
#define MAPPED(value) (high - (value) + low)
#else
    // Unsigned arithmetic may wrap on the way, and still ends between low and high.
#define MAPPED(value) ((ulong)high - (ulong)(value) + (ulong)low)
#endif
    MAP_PIXELS(frame_size)
#undef MAPPED
#undef OUT
}

// A frame's low percentile is its base plus `lines.x`, and its high one is `lines.y` above that.
KERNEL normalize_frames(__global const T *restrict source, __global float *restrict target,
                        __global const T *restrict bases, __global const float2 *restrict lines,
                        int frame_size)
{
    const T base = bases[frame_index(frame_size)];
    const float2 line = lines[frame_index(frame_size)];
#define OUT float
#define MAPPED(value) ((DIFFERENCE((float), value, base) - line.x) / line.y)
    MAP_PIXELS(frame_size)
}
