// Binary morphology on masks packed 64 pixels to a word, each row starting a new word.
//
// Only dilation is written out: erosion is the dilation of the complement. Bits past the end of
// a row are zero, like everything outside the image. A footprint is a list of chords, which are
// runs along x. Chords that cover the same x range are ORed together first, and then smeared
// over that range once, by doubling.
//
// Bytes are moved in aligned blocks of 16, which the pool's rounded buffer sizes allow.
#include "common.h"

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

INLINE ulong block_bits(uint4 bytes)
{
    const uint4 nibbles = (bytes & 0x01010101u) * 0x01020408u >> 24;
    return nibbles.x | nibbles.y << 4 | nibbles.z << 8 | nibbles.w << 12;
}

KERNEL pack_mask(__global const uint4 *restrict mask, __global ulong *restrict packed, int rows,
                 int width, int invert)
{
    const int words = divide_up(width, 64), item = item_index(), row = item / words;
    if (row >= rows) return;
    const int word = item - row * words, start = row * width + 64 * word, shift = start & 15;
    const int end = shift + min(width - 64 * word, 64);
    mask += start >> 4;
    ulong low = 0;
#pragma unroll
    for (int block = 0; block < 4; block++)
        if (16 * block < end) low |= block_bits(mask[block]) << 16 * block;
    const ulong bits = funnel(low, end > 64 ? block_bits(mask[4]) : 0, shift);
    packed[item] = (invert ? ~bits : bits) & row_bits(word, width);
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

// `spans` holds (dx, length up to 65, number of chords so far, unused), then each chord's (dz, dy).
// `shape` is the source's (z, y, x, frames). `part` is the (first z, first y, planes, rows) to make
// of each frame, at full width.
KERNEL dilate_packed(__global const ulong *restrict source, __global ulong *restrict target,
                     __global const int4 *restrict spans, int span_count, int4 shape, int4 part,
                     int invert)
{
    const int words = divide_up(shape.s2, 64), item = item_index();
    const int row = item / words, word = item - row * words, plane = row / part.s3;
    if (plane >= part.s2 * shape.s3) return;
    const int frame = shape.s3 > 1 ? plane / part.s2 : 0;
    source += frame * shape.s0 * shape.s1 * words;
    const int z = part.s0 + plane - frame * part.s2, y = part.s1 + row - plane * part.s3;
    const ulong inside = row_bits(word, shape.s2);
    __global const int2 *rows = (__global const int2 *)(spans + span_count);
    ulong result = 0;
    for (int s = 0, chord = 0; s < span_count && result != inside; s++) {
        const int4 span = spans[s];
        const int first = word + (span.s0 >> 6), shift = span.s0 & 63;
        const int3 wanted = first + (int3)(0, 1, 2), at = clamp(wanted, (int3)0, (int3)(words - 1));
        ulong a = 0, b = 0, c = 0;
        for (; chord < span.s2; chord++) {
            const int2 place = (int2)(z, y) + rows[chord];
            if ((uint)place.s0 >= (uint)shape.s0 || (uint)place.s1 >= (uint)shape.s1) continue;
            __global const ulong *line = source + (place.s0 * shape.s1 + place.s1) * words;
            a |= line[at.s0];
            b |= line[at.s1];
            c |= line[at.s2];
        }
        if (at.s0 != wanted.s0) a = 0;
        if (at.s1 != wanted.s1) b = 0;
        if (at.s2 != wanted.s2) c = 0;
        ulong low = funnel(a, b, shift), high = funnel(b, c, shift);
        for (int covered = 1; covered < span.s1;) {
            const int step = min(covered, span.s1 - covered);
            low |= funnel(low, high, step);
            high |= high >> step;
            covered += step;
        }
        result |= low & inside;
    }
    target[item] = invert ? result ^ inside : result;
}
