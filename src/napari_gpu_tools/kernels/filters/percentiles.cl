// One round of a radix selection, which finds the values of four ranks a byte at a time.
#include "common.h"
#include "filters/pixelwise.h"
#include "filters/sort_keys.h"

#define RANKS 4
#define BINS (RANKS * 256)
#define NO_BIN (-1)

#if GROUP == 1
#define TALLY(bin, amount) (tallies[bin] += (amount))
#else
#define TALLY(bin, amount) atomic_add(tallies + (bin), amount)
#endif

// Counts the byte at `shift` of the finite keys whose higher bytes equal a rank's prefix. Ranks
// with equal prefixes share the counts of the first of them.
KERNEL count_bytes(__global const T *restrict source, __global const T *restrict prefixes,
                   __global uint *counts, T flip, T known_bits, int shift, int frame_size)
{
    __local uint tallies[BINS];
    for (int bin = local_index(); bin < BINS; bin += GROUP) tallies[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const PASTE(T, 4) own = vload4(frame_index(frame_size), prefixes);
    // Equal bins in a row are tallied once, since most pixels share their highest byte.
    int last = NO_BIN;
    uint repeats = 0;
    FOR_EACH_PIXEL(at, frame_size) {
        const T bits = source[at], key = TO_KEY(bits, flip), prefix = key & known_bits;
        const int rank = prefix == own.s0 ? 0 : prefix == own.s1 ? 1 : prefix == own.s2 ? 2 : 3;
        const bool is_finite = !FLOAT_KEYS || (bits & 0x7F800000u) != 0x7F800000u;
        if (is_finite & ((rank < 3) | (prefix == own.s3))) {
            const int bin = rank * 256 + (int)(key >> shift & 255);
#if GROUP == 1
            TALLY(bin, 1);
#else
            if (bin != last && repeats) { TALLY(last, repeats); repeats = 0; }
            last = bin;
            repeats++;
#endif
        }
    }
    if (repeats) TALLY(last, repeats);
    barrier(CLK_LOCAL_MEM_FENCE);

    counts += frame_index(frame_size) * BINS;
    for (int bin = local_index(); bin < BINS; bin += GROUP)
        if (tallies[bin]) atomic_add(counts + bin, tallies[bin]);
}
