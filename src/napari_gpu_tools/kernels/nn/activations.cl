// Activation functions. Each gradient is worked out from the function's output. NaN is passed on,
// so that a training that has diverged shows in its loss.
#include "common.h"

KERNEL relu(__global const float *restrict source, __global float *restrict target, int count)
{
    const int at = item_index();
    if (at < count) target[at] = source[at] < 0.0f ? 0.0f : source[at];
}

KERNEL relu_backward(__global const float *restrict output, __global const float *restrict gradient,
                     __global float *restrict target, int count)
{
    const int at = item_index();
    if (at < count) target[at] = output[at] <= 0.0f ? 0.0f : gradient[at];
}

KERNEL hyperbolic_tangent(__global const float *restrict source, __global float *restrict target,
                          int count)
{
    const int at = item_index();
    if (at < count) target[at] = tanh(source[at]);
}

KERNEL hyperbolic_tangent_backward(__global const float *restrict output,
                                   __global const float *restrict gradient,
                                   __global float *restrict target, int count)
{
    const int at = item_index();
    if (at < count) target[at] = gradient[at] * (1.0f - output[at] * output[at]);
}

// One work-item for each pixel of each sample. Its channels lie `pixels` apart.
KERNEL log_softmax(__global const float *restrict source, __global float *restrict target,
                   int channels, int pixels, int count)
{
    const int item = item_index();
    if (item >= count) return;
    const int first = item / pixels * channels * pixels + item % pixels;
    const int end = first + channels * pixels;
    float largest = -INFINITY, sum = 0.0f;
    for (int at = first; at < end; at += pixels) largest = fmax(largest, source[at]);
    for (int at = first; at < end; at += pixels) sum += exp(source[at] - largest);
    const float logarithm = log(sum);
    for (int at = first; at < end; at += pixels) target[at] = source[at] - largest - logarithm;
}

KERNEL log_softmax_backward(__global const float *restrict output,
                            __global const float *restrict gradient,
                            __global float *restrict target, int channels, int pixels, int count)
{
    const int item = item_index();
    if (item >= count) return;
    const int first = item / pixels * channels * pixels + item % pixels;
    const int end = first + channels * pixels;
    float sum = 0.0f;
    for (int at = first; at < end; at += pixels) sum += gradient[at];
    for (int at = first; at < end; at += pixels) target[at] = gradient[at] - exp(output[at]) * sum;
}
