// Random numbers as a function of a key, so that they do not depend on the order of work-items.
#ifndef RANDOM_H
#define RANDOM_H

// Each bit of the key changes about half the bits of the result.
INLINE uint scrambled(uint key)
{
    key = (key ^ key >> 16) * 0x85EBCA6Bu;
    key = (key ^ key >> 13) * 0xC2B2AE35u;
    return key ^ key >> 16;
}

// The key of a numbered part of what `key` stands for.
INLINE uint key_of(uint key, uint number)
{
    return scrambled(scrambled(key) + number * 0x9E3779B9u + 1);
}

// Each of these takes the next number from a key's stream.
INLINE uint next_bits(uint *key) { return scrambled(*key += 0x9E3779B9u); }
INLINE int next_below(uint *key, int end) { return mul_hi(next_bits(key), (uint)end); }
INLINE float next_fraction(uint *key) { return (next_bits(key) >> 8) * 0x1p-24f; }

#endif
