// Prepares frames for comparison with a reference, and sums up how the two differ.
// NaN stands for a pixel that is not known. Shapes are (z, y, x, frames).
#include "common.h"
#include "time/combs.h"
#include "time/patches.h"

// The mean of the finite pixels in each bin, over all of a frame's channels.
KERNEL bin_pixels(__global const T *restrict source, int4 source_shape, int channels, int4 factors,
                  __global float *restrict target, int4 shape)
{
    const int4 at = place_of(item_index(), shape);
    if (at.s3 >= shape.s3) return;
    const int count = min(LANES, shape.s2 - at.s2);
    float sums[LANES], known[LANES];
    for (int lane = 0; lane < LANES; lane++) sums[lane] = known[lane] = 0;
    for (int channel = 0; channel < channels; channel++)
        for (int z = at.s0 * factors.s0; z < (at.s0 + 1) * factors.s0; z++)
            for (int y = at.s1 * factors.s1; y < (at.s1 + 1) * factors.s1; y++) {
                const int first = row_start(at.s3 * channels + channel, z, y, source_shape);
                for (int x = at.s2 * factors.s2; x < (at.s2 + 1) * factors.s2; x++)
                    for (int lane = 0; lane < count; lane++) {
                        const float value = source[first + x + lane * factors.s2];
                        const bool is_known = !T_IS_FLOAT || fabs(value) < INFINITY;
                        sums[lane] += is_known ? value : 0.0f;
                        known[lane] += is_known;
                    }
            }
    store_floats(LOAD_VECTOR(sums) / LOAD_VECTOR(known),
                 target + row_start(at.s3, at.s0, at.s1, shape) + at.s2, count);
}

// Binomial weights for each radius, with a 0 on either side.
#define MOST_TAPS 10
__constant float BINOMIALS[5][MOST_TAPS + 1] = {
    {0, 1},
    {0, 0.25f, 0.5f, 0.25f},
    {0, 0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f},
    {0, 0.015625f, 0.09375f, 0.234375f, 0.3125f, 0.234375f, 0.09375f, 0.015625f},
    {0, 0.00390625f, 0.03125f, 0.109375f, 0.21875f, 0.2734375f, 0.21875f, 0.109375f, 0.03125f,
     0.00390625f}};

DEFINE_RAGGED_ACCESS(pixels, T)

// Blurs along one axis, and moves along it by a fraction of a pixel too. Each frame of `target`
// has four `offsets`: what is added to its (z, y, x, frame) to find it in `source`.
KERNEL blur_and_move(__global const T *restrict source, int4 source_shape, int axis, int radius,
                     __global const float *restrict offsets, int is_first,
                     __global float *restrict target, int4 shape)
{
    const int4 at = comb_of(item_index(), shape);
    if (at.s3 >= shape.s3) return;
    const float offset = offsets[4 * at.s3 + axis], part = offset - floor(offset);
    const int frame = at.s3 + (is_first ? (int)offsets[4 * at.s3 + 3] : 0);
    const int4 step = (int4)(axis == 0, axis == 1, axis == 2, 0);
    const int4 from = at + step * ((int)floor(offset) - radius);
    const int taps = 2 * radius + 1 + (part > 0), width = source_shape.s2;
    const int stride = row_start(0, step.s0, step.s1, source_shape) + step.s2;
    const int4 last = from + step * (taps - 1);
    const bool is_known =
        from.s0 >= 0 && from.s1 >= 0 && last.s0 < source_shape.s0 && last.s1 < source_shape.s1;
    source += is_known ? row_start(frame, from.s0, from.s1, source_shape) : 0;
    target += row_start(at.s3, at.s0, at.s1, shape);
    float weights[MOST_TAPS];
#pragma unroll
    for (int tap = 0; tap < MOST_TAPS; tap++)
        weights[tap] = (1 - part) * BINOMIALS[radius][tap + 1] + part * BINOMIALS[radius][tap];
    FOR_EACH_TOOTH(x, at, shape) {
        const int start = from.s2 + x - at.s2, span = last.s2 - from.s2 + LANES;
        Floats sum = is_known ? 0.0f : NAN;
        // A GPU reads the last tap again with a weight of 0, so that no branch holds a read back.
#define ADD_TAPS(read)                                                \
    _Pragma("unroll") for (int each = 0; each < MOST_TAPS; each++) {  \
        const int tap = LANES == 1 ? min(each, taps - 1) : each;      \
        if (tap < taps) sum += (read) * weights[each];                \
    }
        if (is_known && start >= 0 && start + span <= width) {
            ADD_TAPS(TO_FLOATS(LOAD_VECTOR(source + start + tap * stride)))
        } else if (is_known && axis != 2) {
            ADD_TAPS(TO_FLOATS(load_pixels(source + start + tap * stride, width - start)))
        } else if (is_known && LANES == 1) {
            sum = NAN;
        } else if (is_known) {
            float near_an_end[LANES + MOST_TAPS];
#pragma unroll
            for (int k = 0; k < LANES + MOST_TAPS; k++)
                near_an_end[k] = (uint)(start + k) < (uint)width ? (float)source[start + k] : NAN;
            ADD_TAPS(LOAD_VECTOR(near_an_end + tap))
        }
        store_floats(sum, target + x, shape.s2 - x);
    }
}

// A pixel's terms are its value and its slopes along the last AXES axes, in each of the two images.
#define TERMS (2 + 2 * AXES)
#define PRODUCTS (TERMS * (TERMS + 1) / 2)
#define EACH(i, first, stop) _Pragma("unroll") for (int i = first; i < stop; i++)
// Loops of constant length, since a compiler may not unroll one that depends on another.
#define EACH_PAIR(i, j) EACH(i, 0, TERMS) EACH(j, 0, TERMS) if (j >= i)
#define PRODUCT(i, j) ((i) * TERMS - (i) * ((i) + 1) / 2 + (j))

INLINE void read_terms(__global const float *place, int4 strides, int count, Floats *terms)
{
    const int along[3] = {strides.s0, strides.s1, strides.s2};
    terms[0] = load_floats(place, count);
    EACH(i, 1, 1 + AXES) {
        const int stride = along[2 - AXES + i];
        terms[i] = 0.5f * (load_floats(place + stride, count) - load_floats(place - stride, count));
    }
}

// For each patch: the sums of the products of every two terms, about their means in that patch,
// and then the count of known pixels. So an offset or a slope of the illumination counts for
// nothing. The patches cover all but the `margin`. The reference has one frame, or one for each.
//
// A patch's columns are the lanes of a vector on a CPU. On a GPU, SHARERS work-items take them.
#define SUMS (PRODUCTS + TERMS + 1)
#define IS_KNOWN(bases) (fabs(bases.s0 + bases.s1) < INFINITY)
KERNEL sum_products(__global const float *restrict moved, __global const float *restrict reference,
                    int references, int4 shape, int4 margin, __global float *restrict target)
{
    const int patch = item_index() / SHARERS, me = local_index(), column = me % SHARERS;
    const int4 inner = shape - 2 * margin, corner = corner_of(patch, inner);
    const int4 at = corner + margin, strides = margin * (int4)(shape.s1 * shape.s2, shape.s2, 1, 0);
    const int height = corner.s3 < shape.s3 ? min(PATCH_HEIGHT, inner.s1 - corner.s1) : 0;
    const int width = min(PATCH_WIDTH, inner.s2 - corner.s2);
    moved += row_start(at.s3, at.s0, at.s1, shape) + at.s2;
    reference += row_start(references == 1 ? 0 : at.s3, at.s0, at.s1, shape) + at.s2;

    // Values are taken from a known one, as float sums of squares would lose them beside an offset.
    float2 bases = NAN;
    for (int y = 0; y < height && !IS_KNOWN(bases); y++)
        for (int x = column; x < width && !IS_KNOWN(bases); x += SHARERS)
            bases = (float2)(moved[y * shape.s2 + x], reference[y * shape.s2 + x]);
    const int known_height = IS_KNOWN(bases) ? height : 0;
#if SHARERS > 1
    __local float2 found[GROUP];
    found[me] = bases;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(other, 0, SHARERS)
    if (IS_KNOWN(found[me - column + other])) bases = found[me - column + other];
#endif

    Floats known = 0, sums[TERMS], products[PRODUCTS];
    EACH(i, 0, TERMS) sums[i] = 0;
    EACH(i, 0, PRODUCTS) products[i] = 0;
    for (int x = column * LANES; x < width; x += SHARERS * LANES)
        for (int y = 0; y < known_height; y++) {
            Floats terms[TERMS], total = 0;
            read_terms(moved + y * shape.s2 + x, strides, width - x, terms);
            read_terms(reference + y * shape.s2 + x, strides, width - x, terms + TERMS / 2);
            terms[0] -= bases.s0, terms[TERMS / 2] -= bases.s1;
            EACH(i, 0, TERMS) total += terms[i];
            const VECTOR(int) is_known = (fabs(total) < INFINITY) & (LANE_NUMBERS < width - x);
            known += is_known ? (Floats)1 : (Floats)0;
            EACH(i, 0, TERMS) sums[i] += terms[i] = is_known ? terms[i] : (Floats)0;
            EACH_PAIR(i, j)
                products[PRODUCT(i, j)] = mad(terms[i], terms[j], products[PRODUCT(i, j)]);
        }

    float totals[SUMS];
    EACH(i, 0, PRODUCTS) totals[i] = sum_of_lanes(products[i]);
    EACH(i, 0, TERMS) totals[PRODUCTS + i] = sum_of_lanes(sums[i]);
    totals[SUMS - 1] = sum_of_lanes(known);
#if SHARERS > 1
    __local float shared[SUMS][GROUP + 1];  // so that each row starts in another bank
    EACH(i, 0, SUMS) shared[i][me] = totals[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = column; i < SUMS; i += SHARERS) {
        float total = 0;
        EACH(other, 0, SHARERS) total += shared[i][me - column + other];
        shared[i][me - column] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!column) EACH(i, 0, SUMS) totals[i] = shared[i][me];
#endif
    if (column || !height) return;
    const float count = totals[SUMS - 1], share = 1 / max(count, 1.0f);
    target += patch * (PRODUCTS + 1);
    EACH_PAIR(i, j)
    target[PRODUCT(i, j)] =
        totals[PRODUCT(i, j)] - totals[PRODUCTS + i] * share * totals[PRODUCTS + j];
    target[PRODUCTS] = count;
}
