// The point-wise steps of non-local means for shot noise, whose variance grows with the signal.
#include "common.h"

#pragma OPENCL FP_CONTRACT OFF

// Anscombe's transform, in place, to a variance of 1. The variance of a value is
// `variance` + `gain` * (value - `level`), and never under `least`. A difference of two square
// roots is written as a quotient, which holds as the gain goes to zero.
KERNEL stabilise(__global float *values, int count, float level, float variance, float gain,
                 float least)
{
    const int at = item_index();
    if (at >= count) return;
    const float above = values[at] - level;
    values[at] = 2.0f * above / (sqrt(fmax(variance + gain * above, least)) + sqrt(variance));
}

// Adds `share` of the step from `base` to `other`. Either may be missing, and is then zero.
KERNEL add_step(__global const float *start, __global const float *base,
                __global const float *other, float share, __global float *restrict target,
                int count)
{
    const int at = item_index();
    if (at >= count) return;
    target[at] = start[at] + share * ((other ? other[at] : 0.0f) - (base ? base[at] : 0.0f));
}
