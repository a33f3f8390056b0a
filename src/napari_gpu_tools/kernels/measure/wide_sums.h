// Exact sums of several 32-bit words, which any number of work-items add to in any order.
#ifndef WIDE_SUMS_H
#define WIDE_SUMS_H

// Adds amount * 2^(32 * word) to a two's complement number of `length` words.
INLINE void add_words(__global uint *number, int length, int word, long amount)
{
    for (; amount && word < length; word++) {
        const uint low = (uint)amount;
        amount >>= 32;
        if (low) amount += atomic_add(number + word, low) > ~low;
    }
}

INLINE void add_shifted(__global uint *number, int length, int bit, long amount)
{
    const int shift = bit & 31;
    const ulong low = (ulong)(uint)amount << shift;
    add_words(number, length, bit >> 5, (uint)low);
    add_words(number, length, (bit >> 5) + 1, (amount >> 32) * (1L << shift) + (long)(low >> 32));
}

#endif
