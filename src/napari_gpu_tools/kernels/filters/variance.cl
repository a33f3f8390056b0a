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
    ADD(LOAD_VECTOR(source + (index)), LOAD_VECTOR(means + (index)), \
        LOAD_VECTOR(variances + (index)))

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
        mean = way == ANY_BOX ? read_moments(means + own_row, at.s2, 1, width)
                              : LOAD_VECTOR(means + own);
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
                    const int row =
                        row_start(at.s3, plane, border_index(y, shape.s1, MODE_REFLECT), shape);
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
                     __global const float *restrict variances,
                     __global float *restrict pooled_means,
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
        const bool is_inside =
            is_row_inside && at.s2 >= radii.s2 && at.s2 + radii.s2 + LANES <= shape.s2;
        Floats mean, variance;
#define POOL(way, is_pooled) \
    pool(source, means, variances, at, shape, radii, rounds, way, is_pooled, &mean, &variance)
        if (is_inside && is_line && means) POOL(LINE, true);
        else if (is_inside && is_line) POOL(LINE, false);
        else if (is_inside && is_small) POOL(SMALL_BOX, false);
        else POOL(ANY_BOX, means != 0);
        if (pooled_means) store_floats(mean, pooled_means + first + x, part.s2 - x);
        store_floats(variance < 0.0f ? (Floats)0.0f : variance, pooled_variances + first + x,
                     part.s2 - x);
    }
}

#if LANES == 1
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// `pool` for RUN neighbours along an axis, which share their reads. The pixels at `source` lie
// `stride` apart, and the run begins at number `first` of `length`. The box is a line along that
// axis, or else a square or cube of radius 1 whose other reads are `planes` and `columns` away.
INLINE void pool_run(__global const T *source, __global const float *means,
                     __global const float *variances, int first, int length, int stride, int radius,
                     int way, bool is_pooled, int4 planes, int4 columns, float share,
                     float *pooled_means, float *pooled_variances)
{
    T centres[RUN];
    float starts[RUN], sums[RUN], all_squares[RUN];
    EACH(i, RUN) {
        const int own = min(first + i, length - 1) * stride;
        centres[i] = source[own], starts[i] = is_pooled ? means[own] : 0.0f;
        sums[i] = all_squares[i] = 0.0f;
    }
    // Adds the pixel at `index`, which is `step` past the start of the first box, to those that
    // hold it.
#define ADD_TO_RUN(index, step)                                                                \
    {                                                                                          \
        const T pixel = source[index];                                                         \
        const float own_mean = is_pooled ? means[index] : 0.0f;                                \
        const float own_variance = is_pooled ? variances[index] : 0.0f;                        \
        EACH(i, RUN) if ((uint)(step - i) <= 2 * radius) {                                     \
            float sum = sums[i], squares = all_squares[i];                                     \
            const float mean = starts[i];                                                      \
            const T centre = centres[i];                                                       \
            ADD(pixel, own_mean, own_variance)                                                 \
            sums[i] = sum, all_squares[i] = squares;                                           \
        }                                                                                      \
    }
    if (way == LINE) {
#pragma unroll 4
        for (int step = 0; step < RUN + 2 * radius; step++) {
            const int index =
                near_border_index(first - radius + step, length, MODE_REFLECT) * stride;
            ADD_TO_RUN(index, step)
        }
    } else {
        const int across[3] = {columns.s0, 0, columns.s1}, deep[3] = {planes.s0, 0, planes.s1};
        EACH(z, 3) if (z == 1 || planes.s2) EACH(step, RUN + 2) {
            const int row = deep[z] + clamp(first - 1 + step, 0, length - 1) * stride;
            EACH(x, 3) ADD_TO_RUN(row + across[x], step)
        }
    }
    EACH(i, RUN) {
        const float shift = sums[i] * share, variance = fma(-shift, shift, all_squares[i] * share);
        pooled_means[i] = starts[i] + shift;
        pooled_variances[i] = variance < 0.0f ? 0.0f : variance;
    }
}
#endif

// `pool_variance` in one round, with the same bits, for a GPU. A work-item makes RUN pixels along
// `axis`, which is at least RUN longer than its radius. `runs` is `part`, with runs for pixels.
KERNEL pool_runs(__global const T *restrict source, __global const float *restrict means,
                 __global const float *restrict variances, __global float *restrict pooled_means,
                 __global float *restrict pooled_variances, int4 shape, int4 corner, int4 part,
                 int4 runs, int4 radii, int axis)
{
#if LANES == 1
    const int4 along = (int4)(axis == 0, axis == 1, axis == 2, 0);
    const int4 place = stretch_of(item_index(), runs) * (1 + (RUN - 1) * along),
               at = place + corner;
    if (place.s3 >= part.s3) return;
#define ON_AXIS(v) (along.s0 * (v).s0 + along.s1 * (v).s1 + along.s2 * (v).s2)
#define INDEX(at, shape) (row_start((at).s3, (at).s0, (at).s1, shape) + (at).s2)
    const int first = ON_AXIS(at), length = ON_AXIS(shape), stride = INDEX(along, shape);
    const int line = INDEX(at, shape) - first * stride, area = shape.s1 * shape.s2;
    const int4 planes = (int4)(at.s0 > 0 ? -area : 0, at.s0 < shape.s0 - 1 ? area : 0, radii.s0, 0);
    const int4 columns = (int4)(-(at.s2 > 0), at.s2 < shape.s2 - 1, 0, 0);
    const float share = 1.0f / ((2 * radii.s0 + 1) * (2 * radii.s1 + 1) * (2 * radii.s2 + 1));
    float mean[RUN], variance[RUN];
#define POOL_RUN(radius, way, is_pooled)                                                         \
    pool_run(source + line, means + line, variances + line, first, length, stride, radius, way,  \
             is_pooled, planes, columns, share, mean, variance)
    if (means) POOL_RUN(ON_AXIS(radii), LINE, true);
    else if (radii.s1 && radii.s2) POOL_RUN(1, SMALL_BOX, false);
    else POOL_RUN(ON_AXIS(radii), LINE, false);

    const int own = INDEX(place, part), step = INDEX(along, part);
    if (axis == 2 && part.s2 % RUN == 0 && !pooled_means) {
        *(__global PASTE(float, RUN) *)(pooled_variances + own) = PASTE(vload, RUN)(0, variance);
        return;
    }
    EACH(i, RUN) if (ON_AXIS(place) + i < ON_AXIS(part)) {
        if (pooled_means) pooled_means[own + i * step] = mean[i];
        pooled_variances[own + i * step] = variance[i];
    }
#endif
}
