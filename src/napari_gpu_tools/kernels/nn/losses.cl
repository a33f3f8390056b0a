// Losses, as a mean over terms. Each work-group leaves the sum and the number of its terms, and
// one group then adds those up. The order is fixed, so a loss is repeatable.
#include "common.h"

// The sum over a work-group, for its first item.
INLINE float2 group_sum(float2 own, __local float2 *sums)
{
    sums[local_index()] = own;
    for (int distance = GROUP / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (local_index() < distance) sums[local_index()] += sums[local_index() + distance];
    }
    return sums[local_index()];
}

#define FOR_TERMS(at, count)                                    \
    for (int at = group_index() * GROUP * TERMS + local_index(); \
         at < min(count, (group_index() + 1) * GROUP * TERMS); at += GROUP)

KERNEL squared_errors(__global const float *restrict output, __global const float *restrict wanted,
                      __global float2 *restrict partials, int count)
{
    __local float2 sums[GROUP];
    float2 sum = 0.0f;
    FOR_TERMS(at, count) sum += (float2)((output[at] - wanted[at]) * (output[at] - wanted[at]), 1);
    sum = group_sum(sum, sums);
    if (local_index() == 0) partials[group_index()] = sum;
}

// A negative class is left out. One that the output lacks makes the loss NaN.
KERNEL negative_logarithms(__global const float *restrict output, __global const T *restrict wanted,
                           __global float2 *restrict partials, int channels, int pixels, int count)
{
    __local float2 sums[GROUP];
    float2 sum = 0.0f;
    FOR_TERMS(at, count) {
        const T chosen = wanted[at];
        const int first = at / pixels * channels * pixels + at % pixels;
        if (chosen >= channels) sum.x = NAN;
        else if (chosen >= 0) sum += (float2)(-output[first + (int)chosen * pixels], 1);
    }
    sum = group_sum(sum, sums);
    if (local_index() == 0) partials[group_index()] = sum;
}

// One work-group. Without any term, the mean is 0.
KERNEL mean_of_partials(__global const float2 *restrict partials, __global float *restrict mean,
                        __global float *restrict terms, int count)
{
    __local float2 sums[GROUP];
    float2 sum = 0.0f;
    for (int at = local_index(); at < count; at += GROUP) sum += partials[at];
    sum = group_sum(sum, sums);
    if (local_index() == 0) {
        *terms = fmax(sum.y, 1.0f);
        *mean = sum.x / fmax(sum.y, 1.0f);
    }
}

KERNEL squared_errors_backward(__global const float *restrict output,
                               __global const float *restrict wanted,
                               __global float *restrict target, float factor, int count)
{
    const int at = item_index();
    if (at < count) target[at] = factor * (output[at] - wanted[at]);
}

KERNEL negative_logarithms_backward(__global const T *restrict wanted,
                                    __global const float *restrict terms,
                                    __global float *restrict target, int channels, int pixels,
                                    int count)
{
    const int at = item_index();
    if (at >= count) return;
    const T chosen = wanted[at / pixels / channels * pixels + at % pixels];
    target[at] = chosen >= 0 && chosen == at / pixels % channels ? -1.0f / *terms : 0.0f;
}
