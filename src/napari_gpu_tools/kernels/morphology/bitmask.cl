// Binary morphology on masks packed 64 pixels to a word, each row starting a new word.
//
// Only dilation is written out: erosion is the dilation of the complement. Bits past the end of
// a row are zero, like everything outside the image. A footprint is a list of chords, which are
// runs along x. Chords that cover the same x range are ORed together first, and then smeared
// over that range once, by doubling.
//
// Bytes are moved in aligned blocks of 16, which the pool's rounded buffer sizes allow.
#include "common.h"
#include "bits.h"

INLINE ulong row_bits(int word, int width)
{
    const int left = width - 64 * word;
    return left >= 64 ? ULONG_MAX : (1UL << left) - 1;
}

// Bits `shift` to `shift` + 63 of a pair of words.
INLINE ulong funnel(ulong low, ulong high, int shift)
{
    return low >> shift | high << 1 << (63 - shift);
}

KERNEL pack_mask(__global const uint4 *restrict mask, __global ulong *restrict packed, int rows,
                 int width)
{
    const int words = divide_up(width, 64), item = item_index(), row = item / words;
    if (row >= rows) return;
    const int word = item - row * words, start = row * width + 64 * word, shift = start & 15;
    const int end = shift + min(width - 64 * word, 64);
    mask += start >> 4;
    ulong low = 0;
#pragma unroll
    for (int block = 0; block < 4; block++)
        if (16 * block < end) low |= (ulong)bits_of_bytes(mask[block]) << 16 * block;
    const ulong bits = funnel(low, end > 64 ? bits_of_bytes(mask[4]) : 0, shift);
    packed[item] = bits & row_bits(word, width);
}

// Writes columns `first_x` to `first_x` + `width` of each row.
KERNEL unpack_mask(__global const ulong *restrict packed, __global uint4 *restrict mask, int rows,
                   int words, int first_x, int width)
{
    const int item = item_index();
    int row = 16 * item / width, x = 16 * item - row * width;
    if (row >= rows) return;
    uint bits = 0;
    for (int filled = 0; filled < 16 && row < rows;) {
        const int column = first_x + x;
        const int count = min(min(16 - filled, width - x), 64 - (column & 63));
        const uint piece = packed[row * words + (column >> 6)] >> (column & 63);
        bits |= (piece & ((1u << count) - 1)) << filled;
        filled += count;
        x += count;
        if (x == width) x = 0, row++;
    }
    mask[item] = ((uint4)(bits) >> (uint4)(0, 4, 8, 12) & 15u) * 0x00204081u & 0x01010101u;
}

// A word's result needs three neighbouring words of each chord's row. On a GPU a work-item reads
// only the first, and gets the others from the next two. So each row has SPARE work-items at its
// end that only read, and so has each work-group.
#define SPARE (GROUP > 2 && !IS_CPU ? 2 : 0)

// `spans` holds (dx, length up to 65, number of chords so far, unused), then each chord's (dz, dy).
// `shape` is the source's (z, y, x, frames). `part` is the (first z, first y, planes, rows) to make
// of each frame, at full width. No chord lies further off than `reach`.
// `invert` says whether to take the complement before, and after.
KERNEL dilate_packed(__global const ulong *restrict source, __global ulong *restrict target,
                     __global const int4 *restrict spans, int span_count, int4 shape, int4 part,
                     int2 reach, int2 invert)
{
    __local ulong shared[GROUP + 2];
    __local int finished;
    const int me = local_index(), words = divide_up(shape.s2, 64);
    const uint item = (uint)group_index() * (GROUP - SPARE) + me, row = item / (words + SPARE);
    const int word = item - row * (words + SPARE), plane = row / part.s3;
    const bool has_row = plane < part.s2 * shape.s3;
    const bool has_output = has_row && word < words && me < GROUP - SPARE;
    const int frame = shape.s3 > 1 ? plane / part.s2 : 0;
    const int z = part.s0 + plane - frame * part.s2, y = part.s1 + row - plane * part.s3;
    const int own_row = (frame * shape.s0 + z) * shape.s1 + y;
    const bool is_inner = has_row && z >= reach.s0 && z + reach.s0 < shape.s0 && y >= reach.s1 &&
                          y + reach.s1 < shape.s1;
    const ulong inside = has_output ? row_bits(word, shape.s2) : 0, flip = -(ulong)invert.s0;
    __global const int2 *rows = (__global const int2 *)(spans + span_count);
    ulong result = 0;
    bool is_full = false;
    if (SPARE && me == 0) finished = 0;
    for (int s = 0, chord = 0; s < span_count; s++) {
        const int4 span = spans[s];
        const int first = word + (span.s0 >> 6), shift = span.s0 & 63;
        ulong near[3] = {0, 0, 0};
#define EACH_READ _Pragma("unroll") for (int i = 0; i < (SPARE ? 1 : 3); i++)
        if (SPARE && is_inner) {
            __global const ulong *own = source + own_row * words + clamp(first, 0, words - 1);
#pragma unroll 4
            for (; chord < span.s2; chord++)
                near[0] |= own[(rows[chord].s0 * shape.s1 + rows[chord].s1) * words] ^ flip;
        }
#pragma unroll 2
        for (int k = chord; k < span.s2; k++) {
            const int2 step = rows[k];
            const bool is_held = has_row & ((uint)(z + step.s0) < shape.s0) & ((uint)(y + step.s1) < shape.s1);
            const int line = is_held ? (own_row + step.s0 * shape.s1 + step.s1) * words : 0;
            EACH_READ {
                const ulong bits = source[line + clamp(first + i, 0, words - 1)];
                if (is_held) near[i] |= bits ^ flip;
            }
        }
        chord = span.s2;
        EACH_READ near[i] &= (uint)(first + i) < words ? row_bits(first + i, shape.s2) : 0;
#if SPARE
        shared[me] = near[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        near[1] = shared[me + 1], near[2] = shared[me + 2];
#endif
        ulong low = funnel(near[0], near[1], shift), high = funnel(near[1], near[2], shift);
        for (int covered = 1; covered < span.s1;) {
            const int step = min(covered, span.s1 - covered);
            low |= funnel(low, high, step);
            high |= high >> step;
            covered += step;
        }
        result |= low & inside;
#if SPARE
        if (!is_full && (is_full = result == inside)) atomic_inc(&finished);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (finished == GROUP) break;
#else
        if (result == inside) break;
#endif
    }
    if (has_output) target[row * words + word] = invert.s1 ? result ^ inside : result;
}
