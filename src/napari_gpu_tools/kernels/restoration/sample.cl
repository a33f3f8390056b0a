// How much there is to see in each block of an image. Vectors are (z, y, x).
#include "common.h"

#pragma OPENCL FP_CONTRACT OFF

// The variance of each block, in multiples of 1 / `scale`. The source is `blocks` whole blocks of
// `edges`. A work-group sums one in a fixed order, so the bits do not depend on the tile.
KERNEL block_variance(__global const T *restrict source, int4 blocks, int4 edges, float scale,
                      __global float *restrict variances)
{
    __local float2 shared[GROUP];
    const int me = local_index(), block = group_index(), size = edges.s0 * edges.s1 * edges.s2;
    const int width = blocks.s2 * edges.s2, plane = width * blocks.s1 * edges.s1;
    source += block / blocks.s2 / blocks.s1 * edges.s0 * plane +
              block / blocks.s2 % blocks.s1 * edges.s1 * width + block % blocks.s2 * edges.s2;
    const float first = source[0];  // subtracted, so that an offset does not swamp the squares
    float2 sums = 0.0f;
    for (int i = me; i < size; i += GROUP) {
        const int row = i / edges.s2, z = row / edges.s1;
        const float value = source[z * plane + (row - z * edges.s1) * width + i - row * edges.s2];
        const float step = (value - first) * scale;
        sums += (float2)(step, step * step);
    }
    shared[me] = sums;
    for (int active = GROUP / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < active) shared[me] += shared[me + active];
    }
    if (me == 0) {
        const float2 means = shared[0] / size;
        variances[block] = means.y - means.x * means.x;
    }
}
