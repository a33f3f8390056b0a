// The variance of a box, pooled from the means and variances of smaller boxes.
//
// Every mean is held as its distance from the pixel at its box's centre. So only differences
// between nearby pixels are ever summed or squared, and the image's offset costs no digits.
#include "common.h"
#include "filters/difference.h"
#include "filters/rows.h"

DEFINE_ROW_READ(pixels, T, MODE_REFLECT)
DEFINE_ROW_READ(moments, float, MODE_REFLECT)

// Distances are taken from the best guess of the mean so far, so that little has to cancel.
#define ADD(pixels, own_mean, own_variance)                                        \
    {                                                                              \
        Floats distance = DIFFERENCE(TO_FLOATS, pixels, centre) - mean, within = 0.0f; \
        if (is_pooled) distance += own_mean, within = own_variance;                \
        sum += distance;                                                           \
        squares += fma(distance, distance, within);                                \
    }
#define ADD_AT(index) \
    ADD(LOAD_VECTOR(source + (index)), LOAD_VECTOR(means + (index)), LOAD_VECTOR(variances + (index)))

// A box that meets no edge needs no reflection, and has a loop of its own if it is a line or the
// smallest square or cube. All ways add in the same order, so tiles do not change a bit.
#define ANY_BOX 0
#define LINE 1
#define SMALL_BOX 2

// The box around the pixels at `at`. The caller's constants `way` and `is_pooled` remove branches.
INLINE void pool(__global const T *source, __global const float *means,
                 __global const float *variances, int4 at, int4 shape, int4 radii, int rounds,
                 int way, bool is_pooled, Floats *pooled_mean, Floats *pooled_variance)
{
    const int width = shape.s2, area = shape.s1 * width;
    const int own_row = row_start(at.s3, at.s0, at.s1, shape), own = own_row + at.s2;
    const float share = 1.0f / ((2 * radii.s0 + 1) * (2 * radii.s1 + 1) * (2 * radii.s2 + 1));
    const VECTOR(T) centre =
        way == ANY_BOX ? read_pixels(source + own_row, at.s2, 1, width) : LOAD_VECTOR(source + own);
    Floats mean = 0.0f, variance = 0.0f;
    if (is_pooled)
        mean = way == ANY_BOX ? read_moments(means + own_row, at.s2, 1, width) : LOAD_VECTOR(means + own);
    for (int round = 0; round < rounds; round++) {
        Floats sum = 0.0f, squares = 0.0f;
        if (way == LINE) {
            const int radius = radii.s0 + radii.s1 + radii.s2;
            const int stride = radii.s0 ? area : radii.s1 ? width : 1;
            int index = own - radius * stride;
            ADD_AT(index)
#pragma unroll 2
            for (int pair = 0; pair < radius; pair++, index += 2 * stride) {
                ADD_AT(index + stride)
                ADD_AT(index + 2 * stride)
            }
        } else if (way == SMALL_BOX) {
            for (int z = -radii.s0; z <= radii.s0; z++)
#pragma unroll
                for (int y = -1; y <= 1; y++) {
                    __global const T *row = source + own + z * area + y * width;
#pragma unroll
                    for (int x = -1; x <= 1; x++) ADD(LOAD_VECTOR(row + x), 0.0f, 0.0f)
                }
        } else {
            for (int z = at.s0 - radii.s0; z <= at.s0 + radii.s0; z++) {
                const int plane = border_index(z, shape.s0, MODE_REFLECT);
                for (int y = at.s1 - radii.s1; y <= at.s1 + radii.s1; y++) {
                    const int row = row_start(at.s3, plane, border_index(y, shape.s1, MODE_REFLECT), shape);
                    for (int x = at.s2 - radii.s2; x <= at.s2 + radii.s2; x++) {
                        const VECTOR(T) pixels = read_pixels(source + row, x, 1, width);
                        ADD(pixels, read_moments(means + row, x, 1, width),
                            read_moments(variances + row, x, 1, width))
                    }
                }
            }
        }
        const Floats shift = sum * share;
        mean += shift;
        variance = fma(-shift, shift, squares * share);
    }
    *pooled_mean = mean, *pooled_variance = variance;
}

// Pools over `radii`, for the box of shape `part` at `corner`. In the first pass `means` and
// `variances` are null, and in the last `pooled_means` is. A second round measures from the mean
// that the first one found, which a long window needs where its centre is an outlier.
KERNEL pool_variance(__global const T *restrict source, __global const float *restrict means,
                     __global const float *restrict variances, __global float *restrict pooled_means,
                     __global float *restrict pooled_variances, int4 shape, int4 corner, int4 part,
                     int4 radii, int rounds)
{
    const int4 place = stretch_of(item_index(), part);
    if (place.s3 >= part.s3) return;
    int4 at = place + corner;
    const bool is_line = (radii.s0 > 0) + (radii.s1 > 0) + (radii.s2 > 0) <= 1;
    const bool is_small = radii.s0 <= 1 && radii.s1 == 1 && radii.s2 == 1;
    const bool is_row_inside = at.s0 >= radii.s0 && at.s0 + radii.s0 < shape.s0 &&
                               at.s1 >= radii.s1 && at.s1 + radii.s1 < shape.s1;
    const int first = row_start(place.s3, place.s0, place.s1, part);
    FOR_EACH_VECTOR(x, place, part) {
        at.s2 = x + corner.s2;
        const bool is_inside = is_row_inside && at.s2 >= radii.s2 && at.s2 + radii.s2 + LANES <= shape.s2;
        Floats mean, variance;
#define POOL(way, is_pooled) \
    pool(source, means, variances, at, shape, radii, rounds, way, is_pooled, &mean, &variance)
        if (is_inside && is_line && means) POOL(LINE, true);
        else if (is_inside && is_line) POOL(LINE, false);
        else if (is_inside && is_small) POOL(SMALL_BOX, false);
        else POOL(ANY_BOX, means != 0);
        if (pooled_means) store_floats(mean, pooled_means + first + x, part.s2 - x);
        store_floats(variance < 0.0f ? (Floats)0.0f : variance, pooled_variances + first + x, part.s2 - x);
    }
}
