// Fills and strided copies. They only move bits, so T is the unsigned type of the right width.
// Whole device arrays pass through here, so the indices are 64-bit.
#include "common.h"

KERNEL fill(__global T *target, long count, T value)
{
    const long i = long_item_index();
    if (i < count) target[i] = value;
}

KERNEL copy_window(__global const T *source, long read_offset, long4 read_strides,
                   __global T *target, long write_offset, long4 write_strides, long4 shape)
{
    const long i = long_item_index();
    const long row = i / shape.s3, plane = row / shape.s2, block = plane / shape.s1;
    if (block >= shape.s0) return;
    const long4 at = (long4)(block, plane - block * shape.s1, row - plane * shape.s2,
                             i - row * shape.s3);
    const long4 from = at * read_strides, to = at * write_strides;
    target[write_offset + to.s0 + to.s1 + to.s2 + to.s3] =
        source[read_offset + from.s0 + from.s1 + from.s2 + from.s3];
}

// A byte of 0 or 1 for each bit. Buffers are padded, so the last sixteen are written whole.
KERNEL unpack_bits(__global const ushort *bits, long count, __global uint4 *target)
{
    const long i = long_item_index();
    if (i >= count) return;
    const uint4 nibbles = (uint4)bits[i] >> (uint4)(0, 4, 8, 12) & 15;
    target[i] = nibbles * 0x204081 & 0x1010101;  // the product holds a copy every seven bits
}
