// Bit sets, 32 bits a word.
#ifndef BITS_H
#define BITS_H

INLINE bool has_bit(__global const uint *words, int i) { return words[i >> 5] >> (i & 31) & 1; }

INLINE int lowest_bit(uint word) { return 31 - clz(word & -word); }

// Of 16 bools.
INLINE uint bits_of_bytes(uint4 bytes)
{
    const uint4 nibbles = (bytes & 0x01010101u) * 0x01020408u >> 24;
    return nibbles.x | nibbles.y << 4 | nibbles.z << 8 | nibbles.w << 12;
}

#endif
