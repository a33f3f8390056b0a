// For kernels in which a work-item adds up one patch of a plane, LANES columns at a time.
#ifndef TIME_PATCHES_H
#define TIME_PATCHES_H
#include "filters/rows.h"

#if LANES == 1
#define LANE_NUMBERS 0
#define sum_of_lanes(v) (v)
#else
#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
INLINE float sum_of_lanes(float16 v)
{
    const float8 eight = v.lo + v.hi;
    const float4 four = eight.lo + eight.hi;
    return (four.s0 + four.s2) + (four.s1 + four.s3);
}
#endif

// The (z, y, x, frame) of a patch's corner, in a box of this shape.
INLINE int4 corner_of(int patch, int4 shape)
{
    const int across = divide_up(shape.s2, PATCH_WIDTH), down = divide_up(shape.s1, PATCH_HEIGHT);
    const int row = patch / across, plane = row / down;
    return (int4)(plane % shape.s0, row % down * PATCH_HEIGHT, patch % across * PATCH_WIDTH,
                  plane / shape.s0);
}

#endif
