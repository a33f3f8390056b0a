// The background under an image: its opening by a paraboloid, on a grid of blocks.
//
// A paraboloid is a sum of one parabola for each axis, so it erodes and dilates axis by axis.
// Values that are not finite are passed over, and so is what lies outside the image: a repeated
// edge pixel is further away than the pixel itself, and never wins.
#include "common.h"
#include "filters/rows.h"

DEFINE_ROW_READ(pixels, T, MODE_NEAREST)

// Output j along `axis` is the least of source[j * step + k] + curvature * k * k, for `taps` values
// of k from `first` on. That erodes, or with no curvature it shrinks. A `sign` of -1 dilates.
KERNEL lowest_along(__global const T *restrict source, __global float *restrict target, int4 shape,
                    int4 part, int axis, int step, int first, int taps, float curvature, float sign)
{
    const int4 at = place_of(item_index(), part);
    if (at.s3 >= part.s3) return;
    Floats best = INFINITY;
#define CONSIDER(pixels)                                                        \
    {                                                                           \
        const Floats value = TO_FLOATS(pixels) * sign + curvature * (k * k);    \
        best = value < best && value > -INFINITY ? value : best;                \
    }
    if (axis == 2) {
        source += row_start(at.s3, at.s0, at.s1, shape);
        for (int k = first; k < first + taps; k++)
            CONSIDER(read_pixels(source, at.s2 * step + k, step, shape.s2))
    } else {
        source += row_start(at.s3, axis ? at.s0 : 0, axis ? 0 : at.s1, shape);
        const int centre = (axis ? at.s1 : at.s0) * step, length = axis ? shape.s1 : shape.s0;
        const int stride = axis ? shape.s2 : shape.s1 * shape.s2;
        for (int k = max(first, -centre); k < min(first + taps, length - centre); k++)
            CONSIDER(read_pixels(source + (centre + k) * stride, at.s2, 1, shape.s2))
    }
    target += row_start(at.s3, at.s0, at.s1, part) + at.s2;
    store_floats(best < INFINITY ? best * sign : (Floats)NAN, target, part.s2 - at.s2);
}

// The blocks whose centres lie before and after a pixel, and how far along it is between them.
// Integers keep that fraction the same wherever the tile starts.
INLINE float between_blocks(int pixel, int block, int blocks, int2 *ends)
{
    const int halves = 2 * pixel + 1 + block, after = halves / (2 * block), rest = halves % (2 * block);
    *ends = (int2)(max(after - 1, 0), min(rest ? after : after - 1, blocks - 1));
    return (float)rest / (2 * block);
}

INLINE float blend(float a, float b, float fraction) { return a + (b - a) * fraction; }

// The box of shape `part` at `corner`, less the interpolated background. The first block starts
// `phase` pixels before the source does.
KERNEL subtract_enlarged(__global const T *restrict source, __global const float *restrict background,
                         __global float *restrict target, int4 shape, int4 corner, int4 part,
                         int4 blocks, int4 block, int4 phase)
{
    const int4 place = place_of(item_index(), part), at = place + corner;
    if (place.s3 >= part.s3) return;
    source += row_start(at.s3, at.s0, at.s1, shape) + at.s2;
    target += row_start(place.s3, place.s0, place.s1, part) + place.s2;
    int2 z, y, x;
    const float deep = between_blocks(at.s0 + phase.s0, block.s0, blocks.s0, &z);
    const float down = between_blocks(at.s1 + phase.s1, block.s1, blocks.s1, &y);
#define IN_ROW(plane, row) \
    blend(background[row_start(at.s3, plane, row, blocks) + x.s0], \
          background[row_start(at.s3, plane, row, blocks) + x.s1], across)
#define IN_PLANE(plane) blend(IN_ROW(plane, y.s0), IN_ROW(plane, y.s1), down)
    for (int lane = 0; lane < min(LANES, part.s2 - place.s2); lane++) {
        const float across = between_blocks(at.s2 + lane + phase.s2, block.s2, blocks.s2, &x);
        const float near = IN_PLANE(z.s0), level = z.s0 == z.s1 ? near : blend(near, IN_PLANE(z.s1), deep);
        const float rest = (float)source[lane] - level;
        target[lane] = rest < 0.0f ? 0.0f : rest;  // interpolation can pass above a dip
    }
}
