// The two middle values of each object by radix selection, which finds four bits in each round.
//
// An object has two `prefixes`, the bits found so far, and two `ranks` among the keys that begin
// with them. Each prefix has 16 `counts` of the next digit; equal prefixes share the first 16.
#include "common.h"
#include "filters/sort_keys.h"
#include "measure/patches.h"

// `tally` has a byte for each of eight digits, which a patch cannot overflow.
INLINE void hand_in(__global uint *counts, ulong tally)
{
    for (; tally; tally >>= 8, counts++)
        if (tally & 255) atomic_add(counts, (uint)tally & 255);
}

#define HAND_IN                                               \
    if (held) {                                               \
        __global uint *own = counts + 32L * (held - 1);       \
        hand_in(own, tally.s0), hand_in(own + 8, tally.s1);   \
        hand_in(own + 16, tally.s2), hand_in(own + 24, tally.s3); \
    }

// `values` has `channels` images in each frame.
KERNEL count_digits(__global const int *restrict rows, int4 shape, int4 start, int4 stop,
                    __global const T *restrict values, int channel, int channels, T flip, int shift,
                    __global const T *restrict prefixes, __global uint *counts)
{
    const Patch patch = patch_of(item_index(), start, stop);
    if (!patch.height) return;
    values +=
        ((long)(patch.z / shape.s3) * (channels - 1) + channel) * (shape.s3 * shape.s1 * shape.s2);
    ulong4 tally = 0;
    int held = 0;
    T lower = 0, upper = 0;
    FOR_EACH_OBJECT_PIXEL(patch, rows, shape) {
        if (row != held) {
            HAND_IN
            held = row, tally = 0;
            lower = prefixes[2L * row - 2], upper = prefixes[2L * row - 1];
        }
        const T key = TO_KEY(values[at], flip);
        const T digits = key >> shift;
        const int bin = (digits >> 4 == lower ? 0 : digits >> 4 == upper ? 16 : 32) + (digits & 15);
        tally +=
            as_ulong4((long4)(bin >> 3) == (long4)(0, 1, 2, 3)) & (ulong4)(1UL << 8 * (bin & 7));
    }
    HAND_IN
}

// Adds the next digit to each prefix, and clears the counts. `_choose_digits` does the same.
KERNEL choose_digits(__global uint *restrict counts, __global T *restrict prefixes,
                     __global long *restrict ranks, int objects)
{
    const long object = item_index();
    if (object >= objects) return;
    counts += 32 * object, prefixes += 2 * object, ranks += 2 * object;
    const bool is_shared = prefixes[0] == prefixes[1];
    for (int which = 0; which < 2; which++) {
        __global const uint *own = counts + (is_shared ? 0 : 16 * which);
        long rank = ranks[which];
        int digit = 0;
        for (; digit < 15 && rank >= own[digit]; digit++) rank -= own[digit];
        ranks[which] = rank, prefixes[which] = prefixes[which] << 4 | digit;
    }
    for (int k = 0; k < 32; k++) counts[k] = 0;
}
