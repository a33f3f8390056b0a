// The steps of denoising that read the image in its own dtype. Vectors are (z, y, x).
#include "common.h"

#pragma OPENCL FP_CONTRACT OFF

// A scaled float copy, mirrored at its edges, that begins at `start` of the source. Its planes are
// stored in panels, each 2^panel_bits wide at most.
KERNEL pad_mirrored(__global const T *restrict source, __global float *restrict padded,
                    int4 held, int4 shape, int4 start, float scale, int panel_bits)
{
    const int pieces = divide_up(shape.s2, GROUP), row = group_index() / pieces;
    const int x = group_index() % pieces * GROUP + local_index();
    if (x >= shape.s2) return;
    const int z = row / shape.s1, y = row % shape.s1, left = x >> panel_bits << panel_bits;
    const int from_z = border_index(z + start.s0, held.s0, MODE_MIRROR);
    const int from_y = border_index(y + start.s1, held.s1, MODE_MIRROR);
    const int from_x = border_index(x + start.s2, held.s2, MODE_MIRROR);
    const long width = min((long)shape.s2, 1L << panel_bits);
    padded[((long)z * shape.s2 + left) * shape.s1 + y * width + x - left] =
        scale * (float)source[(from_z * held.s1 + from_y) * held.s2 + from_x];
}

INLINE float curvature(float a, float b, float c) { return (a - b) + (c - b); }

INLINE float curvature_at(__global const T *place, int stride)
{
    return curvature(place[0], place[stride], place[2 * stride]);
}

// A histogram of the size of the second difference along two strides (or one, where the second
// is 0), which leaves little but noise. A bin is the leading bits of the float. Zeros, as in
// padding or saturation, and values that are not finite are left out.
KERNEL count_residuals(__global const T *restrict source, __global uint *restrict counts,
                       int4 held, int4 shape, int2 strides)
{
    __local uint own_counts[BINS];
    const int me = local_index(), size = shape.s0 * shape.s1 * shape.s2;
    for (int bin = me; bin < BINS; bin += GROUP) own_counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int first = group_index() * GROUP * RUN;
    for (int i = first + me; i < min(first + GROUP * RUN, size); i += GROUP) {
        const int row = i / shape.s2, z = row / shape.s1;
        __global const T *place =
            source + (z * held.s1 + row - z * shape.s1) * held.s2 + i - row * shape.s2;
        float residual = curvature_at(place, strides.s0);
        if (strides.s1)
            residual = curvature(residual, curvature_at(place + strides.s1, strides.s0),
                                 curvature_at(place + 2 * strides.s1, strides.s0));
        if (residual != 0.0f && isfinite(residual))
            atomic_inc(own_counts + as_uint(fabs(residual)) / (0x80000000u / BINS));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = me; bin < BINS; bin += GROUP)
        if (own_counts[bin]) atomic_add(counts + bin, own_counts[bin]);
}
