// Takes one channel to the scale that a network works on, and back.
#include "common.h"

KERNEL standardize(__global const T *restrict source, __global float *restrict target, int first,
                   int count, float mean, float deviation)
{
    const int at = item_index();
    if (at < count) target[at] = ((float)source[first + at] - mean) / deviation;
}

KERNEL restore(__global const float *restrict source, __global float *restrict target, int first,
               int count, float mean, float factor)
{
    const int at = item_index();
    if (at < count) target[first + at] = fma(source[at], factor, mean);
}
