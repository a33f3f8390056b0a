// Bit sets, 32 bits a word, with the ranks that union_find.cl's rank_words gives them.

INLINE bool has_bit(__global const uint *words, int i) { return words[i >> 5] >> (i & 31) & 1; }

INLINE int lowest_bit(uint word) { return 31 - clz(word & -word); }

// How many bits are set up to and including bit i.
INLINE int rank_of(__global const uint *words, __global const int *ranks, int i)
{
    return ranks[i >> 5] + popcount(words[i >> 5] << (31 - (i & 31)));
}

INLINE int count_before(__global const uint *words, __global const int *ranks, int i)
{
    return i ? rank_of(words, ranks, i - 1) : 0;
}
