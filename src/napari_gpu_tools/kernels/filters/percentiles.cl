// A radix selection, which finds the values of four ranks a byte at a time. A round counts the
// bytes in every tile, and then chooses among them. Counters are two words wide.
#include "common.h"
#include "filters/percentiles.h"
#include "filters/pixelwise.h"
#include "filters/sort_keys.h"
#include "measure/wide_sums.h"

#define BINS (RANKS * 256)
#define NO_BIN BINS

// Among the finite keys whose known bits equal a rank's prefix, the bin is the byte at `shift`.
// Ranks with equal prefixes share the bins of the first of them.
INLINE int bin_of(T bits, PASTE(T, 4) prefixes, T flip, T known_bits, int shift)
{
    const T key = TO_KEY(bits, flip), prefix = key & known_bits;
    int first = prefix == prefixes.s3 ? 3 * 256 : NO_BIN;
    first = prefix == prefixes.s2 ? 2 * 256 : first;
    first = prefix == prefixes.s1 ? 1 * 256 : first;
    first = prefix == prefixes.s0 ? 0 : first;
    const bool is_finite = !FLOAT_KEYS || (bits & 0x7F800000u) != 0x7F800000u;
    return is_finite ? min(first + (int)(key >> shift & 255), NO_BIN) : NO_BIN;
}

INLINE bool has_prefix(T prefix, PASTE(T, 4) prefixes)
{
    return (prefix == prefixes.s0) | (prefix == prefixes.s1) | (prefix == prefixes.s2) |
           (prefix == prefixes.s3);
}

// Most pixels fall in one bin, so both variants avoid adding to one counter many times in a row.
KERNEL count_bytes(__global const T *restrict source, __global const Percentiles *restrict found,
                   __global uint *counts, T flip, T known_bits, int shift, int frame_size)
{
    const PASTE(T, 4) own =
        PASTE(convert_, PASTE(T, 4))(vload4(0, found[frame_index(frame_size)].bits)) & known_bits;
    counts += frame_index(frame_size) * 2 * BINS;
#if IS_CPU
    // Finding the bins vectorises. Then four counters for each bin take turns.
    ushort bins[SPAN + 4];
    uint tallies[BINS + 1][4];
    FOR_EACH_PIXEL(at, frame_size)
        bins[at - frame_start - span_start] = bin_of(source[at], own, flip, known_bits, shift);
    const int count = span_stop - frame_start - span_start;
    for (int turn = 0; turn < 4; turn++) bins[count + turn] = NO_BIN;
    for (int bin = 0; bin <= BINS; bin++) vstore4((uint4)0, 0, tallies[bin]);
    for (int at = 0; at < count; at += 4) {
        if ((bins[at] & bins[at + 1] & bins[at + 2] & bins[at + 3]) == NO_BIN) continue;
#pragma unroll
        for (int turn = 0; turn < 4; turn++) tallies[bins[at + turn]][turn]++;
    }
    for (int bin = 0; bin < BINS; bin++) {
        const uint total = tallies[bin][0] + tallies[bin][1] + tallies[bin][2] + tallies[bin][3];
        add_words(counts + 2 * bin, 2, 0, total);
    }
#else
    __local uint tallies[BINS];
    for (int bin = local_index(); bin < BINS; bin += GROUP) tallies[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int last = NO_BIN;
    uint repeats = 0;
    // The first round has no prefixes to compare, and in the last ones hardly a pixel has one.
#define COUNT(bits, prefixes, known_bits)                                  \
    {                                                                      \
        const int bin = bin_of(bits, prefixes, flip, known_bits, shift);   \
        if (bin != last && last != NO_BIN) atomic_add(tallies + last, repeats); \
        repeats = bin == last ? repeats + 1 : 1;                           \
        last = bin;                                                        \
    }
#define COUNT_ALL(v, prefixes, known_bits)                                 \
    {                                                                      \
        COUNT(v.s0, prefixes, known_bits) COUNT(v.s1, prefixes, known_bits) \
        COUNT(v.s2, prefixes, known_bits) COUNT(v.s3, prefixes, known_bits) \
    }
#define IS_WANTED(bits) has_prefix(TO_KEY(bits, flip) & known_bits, own)
#define COUNT_ONE(at, bits) COUNT(bits, own, known_bits)
#define COUNT_FOUR(at, v)                                                            \
    if (!known_bits) COUNT_ALL(v, (PASTE(T, 4))0, 0)                                 \
    else if (IS_WANTED(v.s0) | IS_WANTED(v.s1) | IS_WANTED(v.s2) | IS_WANTED(v.s3)) \
        COUNT_ALL(v, own, known_bits)
    VISIT_PIXELS(source, frame_size, COUNT_ONE, COUNT_FOUR)
    if (last != NO_BIN) atomic_add(tallies + last, repeats);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = local_index(); bin < BINS; bin += GROUP)
        add_words(counts + 2 * bin, 2, 0, tallies[bin]);
#endif
}

// Finds the byte at `shift` of each rank's key, and clears the counters for the next round. The
// percentiles are `shares` of 2^63. A work-group for each frame.
KERNEL choose_bytes(__global ulong *restrict counts, __global Percentiles *restrict found,
                    ulong2 shares, T flip, T known_bits, int shift)
{
    __local ulong tallies[BINS];
    __local T prefixes[RANKS];
    const int me = local_index();
    counts += group_index() * BINS, found += group_index();
    for (int bin = me; bin < BINS; bin += GROUP) tallies[bin] = counts[bin], counts[bin] = 0;
    for (int r = me; r < RANKS; r += GROUP) prefixes[r] = found->bits[r] & known_bits;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int r = me; r < RANKS; r += GROUP) {
        int first = 0;
        while (prefixes[first] != prefixes[r]) first++;
        __local const ulong *own = tallies + 256 * first;
        ulong rank = found->ranks[r];
        if (!known_bits) {
            ulong total = 0;
#pragma unroll 8
            for (int bin = 0; bin < 256; bin++) total += own[bin];
            // Rounding keeps a place that is whole in decimals, such as 30 % of 10, whole.
            const ulong span = 2 * sub_sat(total, 1UL), share = r % 2 ? shares.s1 : shares.s0;
            const ulong steps = ((span * share >> 31) + 1) >> 1, fraction = (uint)steps;
            rank = mul_hi(span, share) + (steps >> 32) + (r >= 2 && fraction);
            if (r < 2) found->fractions[r] = fraction;
        }
        ulong before = 0, passed = 0;
        int chosen = 0;
#pragma unroll 8
        for (int bin = 0; bin < 256; bin++)
            if ((passed += own[bin]) <= rank) before = passed, chosen++;
        const T key = prefixes[r] | (T)chosen << shift;
        found->ranks[r] = rank - before;
        found->bits[r] = !passed ? 0 : shift ? key : (T)FROM_KEY(key, flip);
    }
}
