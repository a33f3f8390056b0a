// Otsu's threshold for each frame, a work-group each, from the rows of histogram.cl.
//
// The variance between the classes has a flat maximum, so rounding decides it. The arithmetic is
// therefore scikit-image's to the bit: float32 counts added in the order of the bins, and the rest
// in float32 for an image of floats, or in float64 for one of integers.
#include "common.h"

#pragma OPENCL FP_CONTRACT OFF

#define ROUNDING 5e-7f  // relative: of a conversion, and a division that may be 2.5 ulp off
#define PIECE 1024  // bins that are in local memory at a time

#if T_IS_FLOAT
typedef float Mass;
#define CENTRE_OF(bin) (edges[bin] * 0.5f + edges[(bin) + 1] * 0.5f)
#define MASS_OF(count, bin) ((count) * CENTRE_OF(bin))

// A device's own division may be 2.5 ulp off.
INLINE float nearest_quotient(float a, float b)
{
    const float rough = a / b, close = fma(fma(-rough, b, a), 1.0f / b, rough);
    const float rest = fma(-close, b, a), other = nextafter(close, copysign(INFINITY, rest));
    return fabs(fma(-other, b, a)) < fabs(rest) ? other : close;
}

INLINE ulong variance_order(float below, Mass low_mass, float above, Mass high_mass)
{
    const float gap = nearest_quotient(low_mass, below) - nearest_quotient(high_mass, above);
    return as_uint(below * above * (gap * gap));
}
#else
#include "statistics/float64.h"
typedef long Mass;
#define CENTRE_OF(bin) ((long)edges[0] + (bin))
#define MASS_OF(count, bin) ((long)(count) * CENTRE_OF(bin))

INLINE ulong variance_order(float below, Mass low_mass, float above, Mass high_mass)
{
    const Float64 gap = apart(divided(abs(low_mass), below), divided(abs(high_mass), above),
                              (low_mass < 0) != (high_mass < 0));
    return order_of(times(widened(below * above), times(gap, gap)));
}
#endif

// One work-item turns a piece into running sums. Its reads go ahead of the sums that wait for them.
#define ACCUMULATE(Type, values, length, total)                                      \
    for (int at = 0; at < length; at += 16) {                                        \
        Type some[16];                                                               \
        _Pragma("unroll") for (int i = 0; i < 16; i++) some[i] = values[at + i];     \
        _Pragma("unroll") for (int i = 0; i < 16; i++) values[at + i] = total += some[i]; \
    }

#if T_IS_FLOAT
// The edges that NumPy gives `bins` bins, a power of two. A frame has `rows` rows of `ranges`, each
// `pitch` long, which begin with the bits of a least and a greatest value. It `is_usual` if float32
// serves for its bins and for `choose_level`. Its `counts` are cleared here, which spares a launch.
KERNEL find_edges(__global const ulong *restrict ranges, int rows, int pitch, int bins,
                  __global float *restrict edges, __global int *restrict is_usual,
                  __global uint *restrict counts)
{
    __local float lows[GROUP], highs[GROUP];
    const int frame = group_index(), me = local_index();
    ranges += (long)frame * rows * pitch, edges += frame * (bins + 1);
    float low = INFINITY, high = -INFINITY;
    for (int row = me; row < rows; row += GROUP) {
        low = fmin(low, as_float((uint)ranges[row * pitch]));
        high = fmax(high, as_float((uint)ranges[row * pitch + 1]));
    }
    for (int span = GROUP / 2; span > 0; span /= 2) {
        if (me >= span && me < 2 * span) lows[me] = low, highs[me] = high;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span) low = fmin(low, lows[me + span]), high = fmax(high, highs[me + span]);
    }
    if (me == 0) lows[0] = low, highs[0] = high;
    barrier(CLK_LOCAL_MEM_FENCE);
    low = lows[0], high = highs[0];
    const float step = ldexp(high - low, (int)clz(bins) - 31), largest = fmax(-low, high);
    const bool is_plain = largest > 1e-9f && largest < 1e8f && step > 1e-6f * largest;
    for (int at = me; at <= bins; at += GROUP)
        edges[at] = !is_plain ? at : at < bins ? at * step + low : high;
    for (int at = me; at < bins; at += GROUP) counts[frame * bins + at] = 0;
    if (me == 0) is_usual[frame] = is_plain;
}
#endif

// `sums` is scratch, with a row of 6 `width` words for each frame. A frame with no counts gets the
// level of its first bin.
KERNEL choose_level(__global const uint *restrict counts, int width,
                    __global const T *restrict edges, int bins, __global uint *sums,
                    __global T *restrict levels)
{
    __local float weights[2][PIECE];
    __local Mass masses[2][PIECE];
    __local ulong orders[GROUP];
    __local int ends[2], best_bins[GROUP];
    const int frame = group_index(), me = local_index();
    counts += frame * width, edges += frame * (bins + 1), sums += (long)frame * 6 * width;
    __global Mass *all_masses = (__global Mass *)sums;
    __global float *all_weights = (__global float *)(sums + 4 * width);

    if (me == 0) ends[0] = width, ends[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int first = width, last = 0;
#pragma unroll 8
    for (int four = me; four < width / 4; four += GROUP) {
        const uint4 some = ((__global const uint4 *)counts)[four];
        if (some.s0 | some.s1 | some.s2 | some.s3) {
            first = min(first, 4 * four + (some.s0 ? 0 : some.s1 ? 1 : some.s2 ? 2 : 3));
            last = 4 * four + (some.s3 ? 3 : some.s2 ? 2 : some.s1 ? 1 : 0);
        }
    }
    atomic_min(ends, first), atomic_max(ends + 1, last);
    barrier(CLK_LOCAL_MEM_FENCE);
    last = ends[1], first = min(ends[0], last);

    // Side 0 sums upwards from the first bin, and side 1 downwards from the last. The four sums
    // are taken by work-items that lie far apart, and so do not wait for each other.
    float weight[2] = {0, 0};
    Mass mass[2] = {0, 0};
    for (int done = 0; done < last - first; done += PIECE) {
        const int length = min(PIECE, last - first - done);
#define EACH_SIDE _Pragma("unroll") for (int side = 0; side < 2; side++)
        for (int at = me; at < (length + 15) / 16 * 16; at += GROUP) EACH_SIDE {
            const int bin = side ? last - done - at : first + done + at;
            const float count = at < length ? counts[bin] : 0;
            weights[side][at] = count, masses[side][at] = at < length ? MASS_OF(count, bin) : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_SIDE {
            if (me == side * GROUP / 4) ACCUMULATE(float, weights[side], length, weight[side])
            if (me == (2 + side) * GROUP / 4) ACCUMULATE(Mass, masses[side], length, mass[side])
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int at = me; at < length; at += GROUP) EACH_SIDE {
            const int cut = side * width + (side ? last - 1 - done - at : first + done + at);
            all_weights[cut] = weights[side][at], all_masses[cut] = masses[side][at];
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }

    // A cut follows the last bin of the lower class. Exact arithmetic is dear, so a work-item first
    // narrows its cuts down to those from `from` to `to`: the others surely lose.
    int from = first + me, to = last - 1;
#if !T_IS_FLOAT
    float reached = 0, possible = 0;
#pragma unroll 4
    for (int cut = first + me; cut < last; cut += GROUP) {
        const float below = all_weights[cut], above = all_weights[width + cut];
        const float low = (float)all_masses[cut] / below,
                    high = (float)all_masses[width + cut] / above;
        const float gap = fabs(high - low), doubt = ROUNDING * (fabs(low) + fabs(high) + gap);
        const float least = fmax(gap - doubt, 0.0f), most = gap + doubt;
        const float surely = below * above * least * least, perhaps = below * above * most * most;
        if (surely > possible) from = cut;
        if (perhaps >= reached) to = cut;
        reached = fmax(reached, surely), possible = fmax(possible, perhaps);
    }
#endif
    ulong best = 0;
    int best_bin = first;
    for (int cut = from; cut <= to; cut += GROUP) {
        if (!counts[cut]) continue;  // it ties with the cut before it, and the first wins
        const ulong order = variance_order(all_weights[cut], all_masses[cut],
                                           all_weights[width + cut], all_masses[width + cut]);
        if (order > best) best = order, best_bin = cut;
    }
    for (int span = GROUP / 2; span > 0; span /= 2) {
        if (me >= span && me < 2 * span) orders[me] = best, best_bins[me] = best_bin;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span && orders[me + span] + (best_bins[me + span] < best_bin) > best)
            best = orders[me + span], best_bin = best_bins[me + span];
    }
    if (me == 0) levels[frame] = CENTRE_OF(best_bin);
}
