// Counting the set bits up to any place in a bit set. Words are ranked within blocks, a work-group
// for each, and union_find.cl's rank_blocks then ranks the blocks.
#include "bits.h"

#define BLOCK 256  // words; as in ops/segmentation/_union_find.py
#define WORDS_PER_ITEM (BLOCK / GROUP)
#define EACH_OWN_WORD(word, count)                       \
    for (int word = item_index() * WORDS_PER_ITEM;       \
         word < min((item_index() + 1) * WORDS_PER_ITEM, count); word++)

typedef struct {
    __global const uint *words;
    __global const ushort *ranks;
    __global const int *block_ranks;
} Ranked;

INLINE int rank_of_word(Ranked set, int word)
{
    return set.block_ranks[word / BLOCK] + set.ranks[word];
}

// How many bits are set up to and including bit i.
INLINE int rank_of(Ranked set, int i)
{
    return rank_of_word(set, (uint)i >> 5) + popcount(set.words[i >> 5] << (31 - (i & 31)));
}

INLINE int count_before(Ranked set, int i) { return i ? rank_of(set, i - 1) : 0; }

// The sum of `value` over the work-items before this one.
#define TEAM (GROUP < 16 ? GROUP : 16)
#define SUMS_LENGTH (GROUP + GROUP / TEAM)
INLINE int sum_before(int value, __local int *sums)
{
    const int me = local_index();
    __local int *team = sums + me / TEAM * (TEAM + 1);  // with its total at the end
    team[me % TEAM] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < GROUP / TEAM) {
        __local int *values = sums + me * (TEAM + 1);
        int total = 0;
#pragma unroll
        for (int i = 0; i < TEAM; i++) total += values[i], values[i] = total - values[i];
        values[TEAM] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = team[me % TEAM];
    for (int i = 0; i < me / TEAM; i++) sum += sums[i * (TEAM + 1) + TEAM];
    return sum;
}

// Ranks a block, once each work-item has `found` that many bits in its own words.
#define RANK_BLOCK(found, words, count, ranks, block_totals)                          \
    int rank = sum_before(found, sums);                                               \
    EACH_OWN_WORD(word, count) ranks[word] = rank, rank += popcount(words[word]);     \
    if (local_index() == GROUP - 1) block_totals[group_index()] = rank;
