// The background under an image: its opening by a paraboloid, on a grid of blocks.
//
// A paraboloid is a sum of one parabola for each axis, so it erodes and dilates axis by axis.
// Values that are not finite are passed over, and so is what lies outside the image: a repeated
// edge pixel is further away than the pixel itself, and never wins.
#include "common.h"
#include "filters/rows.h"

DEFINE_ROW_READ(pixels, T, MODE_NEAREST)

// What is minimised: a value that is not finite never wins.
INLINE Floats height_of(Floats value, float sign)
{
    const Floats height = value * sign;
    return !T_IS_FLOAT ? height : height > -INFINITY ? height : (Floats)INFINITY;
}
INLINE Floats level_of(Floats height, float sign)
{
    return height < INFINITY ? height * sign : (Floats)NAN;
}
INLINE Floats least(Floats a, Floats b) { return b < a ? b : a; }

// Output j along `axis` is the least of source[j * step + k] + curvature * k * k, for `taps` values
// of k from `first` on. That erodes, or with no curvature it shrinks. A `sign` of -1 dilates.
KERNEL lowest_along(__global const T *restrict source, __global float *restrict target, int4 shape,
                    int4 part, int axis, int step, int first, int taps, float curvature, float sign)
{
    const int4 at = stretch_of(item_index(), part);
    if (at.s3 >= part.s3) return;
    target += row_start(at.s3, at.s0, at.s1, part);
    const int centre = (axis ? at.s1 : at.s0) * step, length = axis ? shape.s1 : shape.s0;
    const int stride = axis == 2 ? 1 : axis ? shape.s2 : shape.s1 * shape.s2;
    const int start = axis == 2 ? first : max(first, -centre);
    const int stop = axis == 2 ? first + taps : min(first + taps, length - centre);
    source +=
        row_start(at.s3, at.s0 * (axis == 0 ? step : 1), at.s1 * (axis == 1 ? step : 1), shape);
#define CONSIDER(pixels) \
    best = least(best, height_of(TO_FLOATS(pixels), sign) + curvature * (k * k));
    FOR_EACH_VECTOR(x, at, part) {
        Floats best = INFINITY;
        if (axis != 2 ? x + LANES <= shape.s2
                      : step == 1 && x + start >= 0 && x + stop - 1 + LANES <= shape.s2)
            for (int k = start; k < stop; k++) CONSIDER(LOAD_VECTOR(source + x + k * stride))
        else if (axis != 2)
            for (int k = start; k < stop; k++)
                CONSIDER(read_pixels(source + k * stride, x, 1, shape.s2))
        else
            for (int k = start; k < stop; k++)
                CONSIDER(read_pixels(source, x * step + k, step, shape.s2))
        store_floats(level_of(best, sign), target + x, part.s2 - x);
    }
}

// The same for a parabola that reaches up to MOST_REACH pixels, on a GPU. A work-item makes
// OUTPUTS neighbours along the axis, from a window that it holds in registers. The array is seen as
// `lines` x `length` x `stride`. Where the stride is 1, a work-group's windows are one stretch of
// memory, which passes through local memory; OUTPUTS is odd, so that they start in different banks.
#define WINDOW (OUTPUTS + 2 * MOST_REACH)
#define UNROLLED _Pragma("unroll")

INLINE int piece_start(int piece, int length)
{
    const uint pieces = divide_up(length, OUTPUTS), line = piece / pieces;
    return line * length + (piece - line * pieces) * OUTPUTS;
}

// Here a height that is not finite is NaN, which `fmin` passes over. Making it so takes none of the
// comparisons of which a GPU is short.
INLINE float height_or_nan(float value, float sign) { return fma(value, 0.0f, value * sign); }

INLINE float above(float value, float background)
{
    const float rest = value - background;
    return rest < 0.0f ? 0.0f : rest;  // interpolation can pass above a dip
}

// With an `image`, for which the stride must be 1, it gives that image less the result.
KERNEL slide_parabola(__global const T *restrict source, __global float *restrict target, int lines,
                      int length, int stride, int reach, float curvature, float sign,
                      __global const IMAGE *restrict image)
{
#if LANES == 1
    __local float staged[GROUP * OUTPUTS + 2 * MOST_REACH];
    const int me = local_index(), size = lines * length, piece = (uint)item_index() / stride;
    const int first = piece_start(piece, length), position = (uint)first % length;
    const int offset = first * stride + item_index() - piece * stride;
    int stage_start = 0, stage_stop = 0;
    if (stride == 1) {
        stage_start = piece_start(item_index() - me, length);
        stage_stop = min(piece_start(item_index() - me + GROUP, length), size);
        UNROLLED for (int k = 0; k < divide_up(GROUP * OUTPUTS + 2 * MOST_REACH, GROUP); k++) {
            const int slot = k * GROUP + me, at = stage_start - MOST_REACH + slot;
            if (slot < GROUP * OUTPUTS + 2 * MOST_REACH)
                staged[slot] = height_or_nan((uint)at < (uint)size ? source[at] : 0, sign);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int count = first < size ? length - position : 0;  // from here to the line's end
    float window[WINDOW], best[OUTPUTS];
#define EACH_STEP UNROLLED for (int step = -MOST_REACH; step < OUTPUTS + MOST_REACH; step++)
    if (stride == 1) {
        EACH_STEP window[MOST_REACH + step] =
            staged[(count ? first - stage_start : 0) + MOST_REACH + step];
        if (position < MOST_REACH || count < OUTPUTS + MOST_REACH)
            EACH_STEP if (step < -position || step >= count) window[MOST_REACH + step] = NAN;
    } else if (count) {
        EACH_STEP {
            const int within = step < 0 ? max(step, -position) : min(step, count - 1);
            window[MOST_REACH + step] = height_or_nan(source[offset + within * stride], sign);
        }
    }
    UNROLLED for (int i = 0; i < OUTPUTS; i++) best[i] = window[MOST_REACH + i] + 0.0f;
    UNROLLED for (int k = 1; k <= MOST_REACH; k++)
        if (k <= reach) UNROLLED for (int i = 0; i < OUTPUTS; i++) {
            const float nearer = fmin(window[MOST_REACH + i - k], window[MOST_REACH + i + k]);
            best[i] = fmin(best[i], nearer + curvature * (k * k));
        }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (stride == 1) {
        UNROLLED for (int i = 0; i < OUTPUTS; i++)
            if (i < count) staged[first - stage_start + i] = best[i] * sign;
    } else {
        UNROLLED for (int i = 0; i < OUTPUTS; i++)
            if (i < count) target[offset + i * stride] = best[i] * sign;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (stride != 1) return;
    // All of the image's pixels are asked for before the first is needed.
#define FOR_EACH_STAGED(k, at) \
    UNROLLED for (int k = 0, at = stage_start + me; k < OUTPUTS; k++, at += GROUP) \
        if (at < stage_stop)
    IMAGE pixels[OUTPUTS];
    if (image) FOR_EACH_STAGED(k, at) pixels[k] = image[at];
    FOR_EACH_STAGED(k, at)
        target[at] = image ? above(pixels[k], staged[k * GROUP + me]) : staged[k * GROUP + me];
#endif
}

// The blocks whose centres lie before and after a pixel, and how far along it is between them.
// Integers keep that fraction the same wherever the tile starts.
INLINE float between_blocks(int pixel, int block, int blocks, int2 *ends)
{
    const int halves = 2 * pixel + 1 + block, after = halves / (2 * block),
              rest = halves % (2 * block);
    *ends = (int2)(max(after - 1, 0), min(rest ? after : after - 1, blocks - 1));
    return (float)rest / (2 * block);
}

INLINE float blend(float a, float b, float fraction) { return a + (b - a) * fraction; }

// The box of shape `part` at `corner`, less the interpolated background. The first block starts
// `phase` pixels before the source does.
KERNEL subtract_enlarged(__global const T *restrict source,
                         __global const float *restrict background, __global float *restrict target,
                         int4 shape, int4 corner, int4 part, int4 blocks, int4 block, int4 phase)
{
    const int4 place = stretch_of(item_index(), part), at = place + corner;
    if (place.s3 >= part.s3) return;
    const int row = row_start(at.s3, at.s0, at.s1, shape) + corner.s2;
    target += row_start(place.s3, place.s0, place.s1, part);
    const int stop = min(place.s2 + STRETCH, part.s2);
#define SUBTRACT(x, level) target[x] = above(source[row + x], level);
    if (block.s0 * block.s1 * block.s2 == 1) {
        for (int x = place.s2; x < stop; x++) SUBTRACT(x, background[row + x])
        return;
    }
    int2 z, y, ends;
    const float deep = between_blocks(at.s0 + phase.s0, block.s0, blocks.s0, &z);
    const float down = between_blocks(at.s1 + phase.s1, block.s1, blocks.s1, &y);
#define IN_ROW(plane, row) \
    blend(background[row_start(at.s3, plane, row, blocks) + ends.s0], \
          background[row_start(at.s3, plane, row, blocks) + ends.s1], across)
#define IN_PLANE(plane) blend(IN_ROW(plane, y.s0), IN_ROW(plane, y.s1), down)
    for (int x = place.s2; x < stop; x++) {
        const float across = between_blocks(x + corner.s2 + phase.s2, block.s2, blocks.s2, &ends);
        const float near = IN_PLANE(z.s0);
        SUBTRACT(x, z.s0 == z.s1 ? near : blend(near, IN_PLANE(z.s1), deep))
    }
}
