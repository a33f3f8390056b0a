// The extent and the histogram of each frame's finite values. A frame has `count` values and
// `groups` work-groups, each of which takes `chunk` packs.
#include "common.h"
#include "pack.h"

#define SLOW_TO_BUILD

#pragma OPENCL FP_CONTRACT OFF  // a value and an edge that are equal must be placed alike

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

// A work-group's counters. 65,536 do not fit in local memory, so it holds those of a window of
// SLOTS bins from `base`, and the rest count in global memory.
typedef struct {
    int base, slots;
    int usual, usual_count;  // one bin counts in a register, which spares a flat image contention
    int far, far_count;      // as do equal bins in a row that lie outside the window
} Tally;

INLINE void count_bin(int bin, Tally *tally, __local uint *cached, __global uint *counts)
{
    const uint slot = bin - tally->base;
    if (!IS_CPU && bin == tally->usual) {
        tally->usual_count++;
    } else if (slot < tally->slots) {
        if (GROUP == 1) cached[slot]++;
        else atomic_inc(cached + slot);
    } else if (bin >= 0) {
        if (bin != tally->far && tally->far_count)
            atomic_add(counts + tally->far, tally->far_count), tally->far_count = 0;
        tally->far = bin, tally->far_count++;
    }
}

// Where a value lies among the edges, in bins. That decides its bin, unless it is within `doubt`
// of a whole number. Values that are not finite get -1.
#define PLACE_OF(value) ((float)ABOVE(value, low) * scale)
INLINE int bin_between(T value, T low, float scale, float doubt, __global const T *edges, int bins)
{
    const float place = PLACE_OF(value);
    int bin = (int)fmin(fmax(place, 0.0f), bins - 1.0f);
    if (fabs(place - bin - 0.5f) < 0.5f - doubt) return bin;
    if (!IS_FINITE(value)) return -1;
    while (bin > 0 && value < edges[bin]) bin--;
    while (bin < bins - 1 && value >= edges[bin + 1]) bin++;
    return bin;
}
#define BINNED(value) bin_between(value, low, scale, doubt, edges, bins)
#define WHOLE(value) (int)ABOVE(value, low)

#define COUNT_VALUES(BIN_OF)                                                                 \
    {                                                                                        \
        _Pragma("unroll 2") for (int at = first_pack + me; at < end_pack; at += GROUP) {     \
            const Pack pack = read_pack(source, at);                                         \
            _Pragma("unroll") for (int k = 0; k < PACK_LENGTH; k++)                          \
                count_bin(BIN_OF(pack.values[k]), &tally, cached, counts);                   \
        }                                                                                    \
        const int head = min(first_pack * PACK_LENGTH, end) - begin;                         \
        const int packed = max(end_pack - first_pack, 0) * PACK_LENGTH;                      \
        for (int at = me; at < end - begin - packed; at += GROUP)                            \
            count_bin(BIN_OF(source[begin + at + (at < head ? 0 : packed)]), &tally,         \
                      cached, counts);                                                       \
    }

#define PAGE (SLOTS / 8)  // the window begins at a multiple of it
#define PAGES (65536 / PAGE)
#define SAMPLES 256
#define MOST_CHECKED_EDGES 1024

// Each frame has `bins` + 1 edges, and a row of `width` counts. Bin i starts at edges[i], unless
// the edges are all one value: then there is a bin for each integer from that value on.
KERNEL histogram(__global const T *restrict source, int count, int groups, int chunk,
                 __global const T *restrict edges, int bins, __global uint *counts, int width)
{
    __local uint cached[SLOTS], votes[PAGES], best_window, doubt_bits;
    const int me = local_index(), frame = group_index() / groups;
    const int skipped = group_index() % groups * chunk * PACK_LENGTH,
              begin = frame * count + skipped;
    const int end = begin + min(chunk * PACK_LENGTH, count - skipped);
    const int first_pack = divide_up(begin, PACK_LENGTH), end_pack = end / PACK_LENGTH;
    edges += frame * (bins + 1), counts += frame * width;
    const T low = edges[0];
    if (T_IS_FLOAT && edges[bins - 1] == low) bins = 1;  // the frame has one value
    const bool is_binned = T_IS_FLOAT || (T_BYTES > 2 && edges[bins - 1] > low);
    const float scale = clamp((bins - 1) / (float)ABOVE(edges[bins - 1], low), 1e-37f, 1e37f);
    Tally tally = {0, min(width, SLOTS), -2, 0, 0, 0};
    for (int slot = me; slot < tally.slots; slot += GROUP) cached[slot] = 0;
    for (int page = me; page < PAGES; page += GROUP) votes[page] = 0;
    if (me == 0) best_window = doubt_bits = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // The window goes where a sample of the values lies, with a margin if it can.
    float doubt = 1.0f;
    for (int at = me; at < (width > SLOTS || !IS_CPU ? SAMPLES : 0); at += GROUP) {
        const T value = source[begin + (long)(end - begin) * at / SAMPLES];
        const int bin = is_binned ? BINNED(value) : WHOLE(value);
        if (bin >= 0) tally.usual = bin, atomic_inc(votes + bin / PAGE);
    }
    float most_doubt = bins > MOST_CHECKED_EDGES || edges[bins - 1] == low;
    for (int at = me; is_binned && at < min(bins, MOST_CHECKED_EDGES); at += GROUP)
        most_doubt = fmax(most_doubt, fmin(fabs(PLACE_OF(edges[at]) - at), 1.0f));
    atomic_max(&doubt_bits, as_uint(most_doubt));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int page = me; page * PAGE + SLOTS <= width; page += GROUP) {
        uint score = 0;
        for (int k = 0; k < 8; k++) score += votes[page + k] * (k % 7 ? 8 : 7);
        atomic_max(&best_window, score << 16 | page);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    tally.base = (best_window & 0xFFFF) * PAGE, doubt = as_float(doubt_bits) + 1e-6f;

    if (is_binned) COUNT_VALUES(BINNED)
    else COUNT_VALUES(WHOLE)
    if (tally.far_count) atomic_add(counts + tally.far, tally.far_count);
    if (tally.usual_count) {
        const uint slot = tally.usual - tally.base;
        if (slot < tally.slots) atomic_add(cached + slot, tally.usual_count);
        else atomic_add(counts + tally.usual, tally.usual_count);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int slot = me; slot < tally.slots; slot += GROUP)
        if (cached[slot]) atomic_add(counts + tally.base + slot, cached[slot]);
}
