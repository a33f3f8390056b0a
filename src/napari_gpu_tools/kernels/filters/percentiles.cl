// One round of a radix selection, which finds the values of four ranks a byte at a time.
#include "common.h"
#include "filters/pixelwise.h"
#include "filters/sort_keys.h"

#define RANKS 4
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
KERNEL count_bytes(__global const T *restrict source, __global const T *restrict prefixes,
                   __global uint *counts, T flip, T known_bits, int shift, int frame_size)
{
    const PASTE(T, 4) own = vload4(frame_index(frame_size), prefixes);
    counts += frame_index(frame_size) * BINS;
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
        if (total) atomic_add(counts + bin, total);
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
        if (tallies[bin]) atomic_add(counts + bin, tallies[bin]);
#endif
}
