// The extent and the histogram of each frame's finite values. A frame has `count` values and
// `groups` work-groups, each of which takes `chunk` packs.
#include "common.h"
#include "pack.h"

#define SLOW_TO_BUILD

#if T_IS_FLOAT
#define IS_FINITE(value) isfinite(value)
#define ABOVE(value, low) ((value) - (low))
#define BITS_OF(value) as_uint(value)
// A sum is two floats, the second holding the rounding errors of the first.
typedef float2 Sum;
INLINE Sum add_sums(Sum a, Sum b)
{
    const float sum = a.x + b.x, part = sum - a.x;
    return (Sum)(sum, a.y + b.y + ((a.x - (sum - part)) + (b.x - part)));
}
INLINE Sum sum_of(T value) { return (Sum)(value, 0.0f); }
#else
#define IS_FINITE(value) true
#define ABOVE(value, low) ((ulong)(value) - (ulong)(low))
#define BITS_OF(value) ((ulong)(value))
// The upper and lower 32 bits are summed apart, which is exact.
typedef long2 Sum;
INLINE Sum add_sums(Sum a, Sum b) { return a + b; }
INLINE Sum sum_of(T value)
{
#if T_BYTES == 8
    return (Sum)((long)(value >> 32), (long)(value & 0xffffffff));
#else
    return (Sum)(0L, (long)value);
#endif
}
#endif

#if IS_CPU
#define WIDTH 16
#else
#define WIDTH PACK_LENGTH
#endif
#define WIDE(name) PASTE(name, WIDTH)
// A lane takes at most 2^15 values of 16 bits, or twice as many of 8.
#if T_BYTES <= 2
#define LANE_SUM int
#else
#define LANE_SUM long
#endif

// A frame that starts within a pack is read value by value. It is still shared out as it would be
// on its own, so that its sum has the same bits.
#define FOR_EACH_FINITE_VALUE(BODY)                                                          \
    {                                                                                        \
        const int first = group_index() / groups * count, part = group_index() % groups;     \
        const int stop = min((part + 1) * chunk, divide_up(count, PACK_LENGTH));             \
        source += first;                                                                     \
        const int start = part * chunk + local_index();                                      \
        if (first % PACK_LENGTH == 0)                                                        \
            for (int at = start; at < stop; at += GROUP) {                                   \
                const Pack pack = read_pack(source, at);                                     \
                _Pragma("unroll") for (int k = 0; k < PACK_LENGTH; k++) {                    \
                    const T value = pack.values[k];                                          \
                    if (at * PACK_LENGTH + k < count && IS_FINITE(value)) { BODY }           \
                }                                                                            \
            }                                                                                \
        else                                                                                 \
            for (int at = start; at < stop; at += GROUP)                                     \
                for (int i = at * PACK_LENGTH; i < min((at + 1) * PACK_LENGTH, count); i++) { \
                    const T value = source[i];                                               \
                    if (IS_FINITE(value)) { BODY }                                           \
                }                                                                            \
    }

// For each work-group: the bits of its minimum and maximum, its count, and the bits of its sum,
// which may be left out unless `is_summed`.
KERNEL extent(__global const T *restrict source, int count, int groups, int chunk, int is_summed,
              __global ulong *partials)
{
    __local T lows[GROUP], highs[GROUP];
    __local int counts[GROUP];
    __local Sum sums[GROUP];
    T low = T_HIGHEST, high = T_LOWEST;
    int found = 0;
    Sum sum = sum_of(0);
    if (is_summed && (T_IS_FLOAT || T_BYTES == 8)) {
        FOR_EACH_FINITE_VALUE(low = min(low, value); high = max(high, value); found++;
                              sum = add_sums(sum, sum_of(value));)
    } else {
        // The order is free where sums are exact or not wanted, so this goes vector by vector.
        const int frame_start = group_index() / groups * count;
        const int start = group_index() % groups * chunk * PACK_LENGTH;
        const int length = min(chunk * PACK_LENGTH, count - start);
        const int vectors = !IS_CPU && frame_start % PACK_LENGTH ? 0 : length / WIDTH;
        source += frame_start + start;
        WIDE(T) least = low, greatest = high;
        WIDE(int) left_out = 0;
        WIDE(LANE_SUM) totals = 0;
#pragma unroll 2
        for (int at = local_index(); at < vectors; at += GROUP) {
            const WIDE(T) values = IS_CPU ? WIDE(vload)(at, source)
                                          : ((__global const WIDE(T) *)source)[at];
#if T_IS_FLOAT
            const WIDE(int) is_finite = fabs(values) < INFINITY;
            least = is_finite & (values < least) ? values : least;
            greatest = is_finite & (values > greatest) ? values : greatest;
            left_out += is_finite + 1;  // a vector's true is -1
#else
            least = min(least, values), greatest = max(greatest, values);
            if (T_BYTES < 8) totals += WIDE(PASTE(convert_, LANE_SUM))(values);
#endif
        }
        found = local_index() ? 0 : vectors * WIDTH;
        T lane_lows[WIDTH], lane_highs[WIDTH];
        int lane_losses[WIDTH];
        LANE_SUM lane_totals[WIDTH];
        WIDE(vstore)(least, 0, lane_lows), WIDE(vstore)(greatest, 0, lane_highs);
        WIDE(vstore)(left_out, 0, lane_losses), WIDE(vstore)(totals, 0, lane_totals);
#pragma unroll
        for (int k = 0; k < WIDTH; k++) {
            low = min(low, lane_lows[k]), high = max(high, lane_highs[k]);
            found -= lane_losses[k], sum.y += lane_totals[k];
        }
        for (int at = vectors * WIDTH + local_index(); at < length; at += GROUP) {
            const T value = source[at];
            if (!IS_FINITE(value)) continue;
            low = min(low, value), high = max(high, value), found++;
            sum = add_sums(sum, sum_of(value));
        }
    }
    const int me = local_index();
    for (int span = GROUP / 2; span > 0; span /= 2) {
        if (me >= span && me < 2 * span)
            lows[me] = low, highs[me] = high, counts[me] = found, sums[me] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span) {
            low = min(low, lows[me + span]);
            high = max(high, highs[me + span]);
            found += counts[me + span];
            sum = add_sums(sum, sums[me + span]);
        }
    }
    if (me == 0) {
        partials += 5 * group_index();
        partials[0] = BITS_OF(low), partials[1] = BITS_OF(high), partials[2] = found;
        partials[3] = BITS_OF(sum.x), partials[4] = BITS_OF(sum.y);
    }
}

#define UNCLAIMED (-1)

// 65,536 counters do not fit in local memory, so it holds a direct-mapped cache of them: a slot
// belongs to the first bin that asks. Frequent bins ask early; the rest count in global memory.
INLINE void tally(int bin, uint amount, __local int *owners, __local uint *cached,
                  __global uint *counts)
{
    const int slot = bin & (SLOTS - 1);
#if GROUP == 1
    if (owners[slot] == UNCLAIMED) owners[slot] = bin;
    if (owners[slot] == bin) cached[slot] += amount;
#else
    const int owner = atomic_cmpxchg(owners + slot, UNCLAIMED, bin);
    if (owner == bin || owner == UNCLAIMED) atomic_add(cached + slot, amount);
#endif
    else atomic_add(counts + bin, amount);
}

INLINE int bin_between(T value, T low, float scale, __global const T *edges, int bins)
{
    int bin = clamp(convert_int_sat((float)ABOVE(value, low) * scale), 0, bins - 1);
    while (value < edges[bin]) bin--;
    while (bin < bins - 1 && value >= edges[bin + 1]) bin++;
    return bin;
}

// Each frame has `bins` + 1 edges, and a row of `width` counts. Bin i starts at edges[i], unless
// the edges are all one value: then there is a bin for each integer from that value on.
KERNEL histogram(__global const T *restrict source, int count, int groups, int chunk,
                 __global const T *restrict edges, int bins, __global uint *counts, int width)
{
    __local int owners[SLOTS];
    __local uint cached[SLOTS];
    edges += group_index() / groups * (bins + 1);
    counts += group_index() / groups * width;
    const T low = edges[0];
    const bool is_binned = (T_IS_FLOAT || T_BYTES > 2) && edges[bins - 1] > low;
    // For a first guess of the bin.
    const float scale = clamp((bins - 1) / (float)ABOVE(edges[bins - 1], low), 1e-37f, 1e37f);
    const int slots = min(width, SLOTS);
    for (int slot = local_index(); slot < slots; slot += GROUP)
        owners[slot] = UNCLAIMED, cached[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // Equal bins in a row are tallied once, which spares a flat image its contention.
    int last = 0;
    uint repeats = 0;
    FOR_EACH_FINITE_VALUE(
        const int bin = is_binned ? bin_between(value, low, scale, edges, bins)
                                  : (int)ABOVE(value, low);
        if (bin != last && repeats) { tally(last, repeats, owners, cached, counts); repeats = 0; }
        last = bin;
        repeats++;)
    if (repeats) tally(last, repeats, owners, cached, counts);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int slot = local_index(); slot < slots; slot += GROUP)
        if (cached[slot]) atomic_add(counts + owners[slot], cached[slot]);
}
