// Medians of a box on a GPU, chosen bit by bit from 32 pixels at a time.
//
// The padded keys are cut into blocks of 32 pixels, and each bit of a block's keys becomes one
// word. A work-item has a mask of candidates for each block that its box touches. From the top bit
// down, it counts the candidates that have the bit, which decides the median's own, and drops those
// that differ. A work-group makes one block, so its items all read the same words.
//
// A block is 2^`sides` pixels long along (z, y, x), and `blocks` is how many the keys have.
#include "common.h"
#include "filters/sort_keys.h"

#define SLOW_TO_BUILD

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
// A block's words lie in fours. The last four say which bits any of its keys has, and lacks.
#define FOURS (2 * T_BYTES)

INLINE int3 pixel_in_block(int number, int4 sides)
{
    return (int3)(number >> (sides.s1 + sides.s2), number >> sides.s2 & ((1 << sides.s1) - 1),
                  number & ((1 << sides.s2) - 1));
}

INLINE int3 block_at(int number, int4 counts)
{
    const int row = number / counts.s2, plane = row / counts.s1;
    return (int3)(plane, row - plane * counts.s1, number - row * counts.s2);
}

KERNEL transpose_bits(__global const T *restrict keys, __global uint4 *restrict words, int4 padded,
                      int4 sides, int4 blocks)
{
    const int3 block = block_at(item_index(), blocks);
    if (block.s0 >= blocks.s0) return;
    words += (long)item_index() * (FOURS + 1);
    uint rows[32], in_any = 0, in_all = UINT_MAX;
    UNROLLED(i, 32) {
        const int3 at = min((block << sides.s012) + pixel_in_block(i, sides), padded.s012 - 1);
        rows[i] = keys[((long)at.s0 * padded.s1 + at.s1) * padded.s2 + at.s2];
        in_any |= rows[i], in_all &= rows[i];
    }
    // Squares of bits swap their off-diagonal quarters, from the largest square down.
    UNROLLED(level, 5) UNROLLED(i, 32) {
        const int apart = 16 >> level;
        if (i & apart) continue;
        const uint swapped = (rows[i] >> apart ^ rows[i | apart]) & UINT_MAX / ((1u << apart) + 1);
        rows[i] ^= swapped << apart, rows[i | apart] ^= swapped;
    }
    UNROLLED(i, FOURS)
        words[i] = (uint4)(rows[4 * i], rows[4 * i + 1], rows[4 * i + 2], rows[4 * i + 3]);
    words[FOURS] = (uint4)(in_any, ~in_all, 0, 0);
}

// Counting bits is slow, so three words are first added up bit by bit.
INLINE int bits_in(uint4 four)
{
    const uint carries = bitselect(four.s0, four.s2, four.s0 ^ four.s1);
    return popcount(four.s0 ^ four.s1 ^ four.s2) + popcount(four.s3) + 2 * popcount(carries);
}

#define EACH_FOUR UNROLLED(i, WORDS / 4)
#define STAGE(four)                                                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    UNROLLED(i, OWN) if (me + 32 * i < WORDS) {                                      \
        const uint4 planes = words[own[i] + (four)];                                 \
        __local uint *place = (__local uint *)staged + me + 32 * i;                  \
        place[0] = planes.s0, place[WORDS] = planes.s1;                              \
        place[2 * WORDS] = planes.s2, place[3 * WORDS] = planes.s3;                  \
    }                                                                                \
    barrier(CLK_LOCAL_MEM_FENCE);
#define OWN ((WORDS + 31) / 32)

// Boxes touch WORDS blocks, a multiple of 4, whose (z, y, x) from the first are in `touched`.
// `masks` has those of each four for each work-item. The target has `shape`, in `made` blocks.
KERNEL select_medians(__global const uint4 *restrict words, __global T *restrict target,
                      __global const int4 *restrict touched, __global const uint4 *restrict masks,
                      int4 sides, int4 blocks, int4 shape, int4 made, int middle, T flip)
{
    __local uint4 staged[4][WORDS / 4];
    const int me = local_index();
    const int3 block = block_at(group_index(), made);
    words += (((long)block.s0 * blocks.s1 + block.s1) * blocks.s2 + block.s2) * (FOURS + 1);
    int own[OWN];
    UNROLLED(i, OWN) {
        const int4 step = touched[min(me + 32 * i, WORDS - 1)];
        own[i] = ((step.s0 * blocks.s1 + step.s1) * blocks.s2 + step.s2) * (FOURS + 1);
    }
    uint4 candidates[WORDS / 4], in_any = 0, lacking = 0;
    EACH_FOUR candidates[i] = masks[32 * i + me];
    STAGE(FOURS)
    EACH_FOUR in_any |= staged[0][i], lacking |= staged[1][i];
    const uint set = in_any.s0 | in_any.s1 | in_any.s2 | in_any.s3;
    const uint varying = set & (lacking.s0 | lacking.s1 | lacking.s2 | lacking.s3);

    uint median = set & ~varying;
    int above = middle;  // how many candidates lie above the median
    for (int four = (31 - (int)clz(varying | 1)) / 4; four >= 0; four--) {
        STAGE(four)
#pragma unroll 1
        for (int plane = 3; plane >= 0; plane--) {
            const uint bit = 1u << (4 * four + plane);
            if (!(varying & bit)) continue;
            int found = 0;
            EACH_FOUR found += bits_in(candidates[i] & staged[plane][i]);
            const uint flipped = found > above ? 0 : UINT_MAX;
            median |= bit & ~flipped, above -= found & flipped;
            EACH_FOUR candidates[i] &= staged[plane][i] ^ flipped;
        }
    }
    const int3 at = (block << sides.s012) + pixel_in_block(me, sides);
    if (at.s0 < shape.s0 && at.s1 < shape.s1 && at.s2 < shape.s2)
        target[(at.s0 * shape.s1 + at.s1) * shape.s2 + at.s2] = FROM_KEY(median, flip);
}
