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

// A word that is full needs no more chords. So after each span a work-group lists the words that
// are not, and shares them out again, which on a GPU keeps all lanes busy.
#define LOOKED_AT 4  // words for each work-item at first, as in ops/morphology/_bitmask.py

// A target word's (z, y, word of the row, row of the source).
INLINE int4 place_of_word(uint index, int words, int4 shape, int4 part)
{
    const uint row = index / words, plane = row / part.s3,
               frame = shape.s3 > 1 ? plane / part.s2 : 0;
    const int z = part.s0 + plane - frame * part.s2, y = part.s1 + row - plane * part.s3;
    return (int4)(z, y, (int)(index - row * words), (int)(frame * shape.s0 + z) * shape.s1 + y);
}

// What the chords of one span, from number `chord` on, give a word.
INLINE ulong dilated_word(__global const ulong *source, __global const int2 *rows, int4 span,
                          int chord, int4 shape, int4 at, int2 reach, ulong flip)
{
    const int words = divide_up(shape.s2, 64);
    const bool is_inner = all((at.s01 >= reach) & (at.s01 + reach < shape.s01));
    const int first = at.s2 + (span.s0 >> 6), shift = span.s0 & 63;
    ulong near[3] = {0, 0, 0};
#define EACH_OF_3 _Pragma("unroll") for (int i = 0; i < 3; i++)
#define ADD_ROW(step)                                                                      \
    EACH_OF_3 near[i] |= flip ^ source[(at.s3 + step.s0 * shape.s1 + step.s1) * words +    \
                                   clamp(first + i, 0, words - 1)];
    if (is_inner) {
#pragma unroll 4
        for (; chord < span.s2; chord++) ADD_ROW(rows[chord])
    }
    for (; chord < span.s2; chord++) {
        const int2 place = at.s01 + rows[chord];
        if ((uint)place.s0 < shape.s0 && (uint)place.s1 < shape.s1) ADD_ROW(rows[chord])
    }
    EACH_OF_3 near[i] &= (uint)(first + i) < words ? row_bits(first + i, shape.s2) : 0;
    ulong low = funnel(near[0], near[1], shift), high = funnel(near[1], near[2], shift);
    for (int covered = 1; covered < span.s1;) {
        const int step = min(covered, span.s1 - covered);
        low |= funnel(low, high, step);
        high |= high >> step;
        covered += step;
    }
    return low;
}

#define COUNTED(counter) (GROUP == 1 ? counter++ : atomic_inc(&counter))

// `spans` holds (dx, length up to 65, number of chords so far, unused), then each chord's (dz, dy).
// None is further off than `reach`, and the footprint may hold its own centre. `shape` is the
// source's (z, y, x, frames). `part` is the (first z, first y, planes, rows) to make of each frame,
// at full width. `invert` says whether to take the complement before, and after.
KERNEL dilate_packed(__global const ulong *restrict source, __global ulong *restrict target,
                     __global const int4 *restrict spans, int span_count, int4 shape, int4 part,
                     int2 reach, int has_centre, int2 invert)
{
    __local ulong results[LOOKED_AT * GROUP];
    __local ushort queues[2][LOOKED_AT * GROUP];
    __local int lengths[2];
    const int words = divide_up(shape.s2, 64), count = shape.s3 * part.s2 * part.s3 * words;
    const int me = local_index(), first = group_index() * LOOKED_AT * GROUP;
    const ulong flip = -(ulong)invert.s0;
    if (me == 0) lengths[0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    // Bits past the end of a row count as set, so that every full word is all ones.
    ulong insides[LOOKED_AT];
#pragma unroll
    for (int i = 0; i < LOOKED_AT; i++) {
        const int slot = i * GROUP + me;
        const int4 at = place_of_word(min(first + slot, count - 1), words, shape, part);
        const ulong own = source[at.s3 * words + at.s2] ^ flip;
        insides[i] = row_bits(at.s2, shape.s2);
        results[slot] = (has_centre ? own : 0) | ~insides[i];
        if (first + slot < count && ~results[slot]) queues[0][COUNTED(lengths[0])] = slot;
    }
    for (int s = 0, now = 0; s < span_count; s++, now ^= 1) {
        if (me == 0) lengths[!now] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!lengths[now]) break;
        for (int i = me; i < lengths[now]; i += GROUP) {
            const int slot = queues[now][i];
            results[slot] |=
                dilated_word(source, (__global const int2 *)(spans + span_count), spans[s],
                             s ? spans[s - 1].s2 : 0, shape,
                             place_of_word(first + slot, words, shape, part), reach, flip);
            if (~results[slot]) queues[!now][COUNTED(lengths[!now])] = slot;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int i = 0; i < LOOKED_AT; i++) {
        const int slot = i * GROUP + me;
        if (first + slot < count)
            target[first + slot] = (results[slot] ^ -(ulong)invert.s1) & insides[i];
    }
}
