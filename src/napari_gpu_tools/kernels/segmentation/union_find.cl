// Connected components, the part that works on runs; label.cl has the rest.
//
// Runs form a union-find forest in which a parent is always the smaller number. A component's
// root is then its first run in raster order, and the rank of that root among all roots is
// scikit-image's label.
//
// Only the device knows the `total` of runs, so that the host never waits. The `groups` of a launch
// take turns until all runs are done.
#include "common.h"
#include "segmentation/ranks.h"

#define RUNS_PER_ITEM 8
#define PAINTED_FOURS 4  // as in ops/segmentation/_union_find.py

KERNEL rank_words(__global const uint *restrict words, int count, __global ushort *restrict ranks,
                  __global int *restrict block_totals)
{
    __local int sums[SUMS_LENGTH];
    int found = 0;
    EACH_OWN_WORD(word, count) found += popcount(words[word]);
    RANK_BLOCK(found, words, count, ranks, block_totals)
}

// Totals become sums of those before, and totals[count] the sum of all, which the last work-item
// returns. Work-groups that are idle come through too, since PoCL fails on a barrier in a branch.
INLINE int rank_totals(__global int4 *totals, int count, bool is_idle, __local int *sums)
{
    const int fours = is_idle ? 0 : count / 4 + 1, each = divide_up(fours, GROUP);
    const int first = local_index() * each, stop = min(first + each, fours);
#define FOUR(i) (totals[i] & (4 * (i) + (int4)(0, 1, 2, 3) < count))
    int4 found = 0;
#pragma unroll 4
    for (int i = first; i < stop; i++) found += FOUR(i);
    int rank = sum_before(found.x + found.y + found.z + found.w, sums);
#pragma unroll 4
    for (int i = first; i < stop; i++) {
        const int4 own = FOUR(i);
        totals[i] = rank + (int4)(0, own.x, own.x + own.y, own.x + own.y + own.z);
        rank += own.x + own.y + own.z + own.w;
    }
    return rank;
}

// In one work-group. The sum of all goes to `total` too, if that is given.
KERNEL rank_blocks(__global int4 *totals, int count, __global int *total)
{
    __local int sums[SUMS_LENGTH];
    const int rank = rank_totals(totals, count, false, sums);
    if (total && local_index() == GROUP - 1) *total = rank;
}

KERNEL mark_roots(__global const int *restrict parents, __global const int *restrict total,
                  __global uint *restrict is_root, __global ushort *restrict ranks,
                  __global int *restrict block_totals)
{
    __local int sums[SUMS_LENGTH];
    const int runs = *total, words = divide_up(runs, 32);
    int found = 0;
    EACH_OWN_WORD(word, words) {
        uint marks = 0;
#pragma unroll
        for (int bit = 0; bit < 32; bit += 4) {
            const int run = word * 32 + bit, four = min(run, runs - 1) / 4;
            const int4 own = ((__global const int4 *)parents)[four] == run + (int4)(0, 1, 2, 3);
            marks |= (uint)((own.x & 1) | (own.y & 2) | (own.z & 4) | (own.w & 8)) << bit;
        }
        if (runs - word * 32 < 32) marks &= (1u << (runs & 31)) - 1;
        is_root[word] = marks, found += popcount(marks);
    }
    RANK_BLOCK(found, is_root, words, ranks, block_totals)
}

// One work-item points every run at its root. Parents come first, so one step each is enough,
// and on a CPU that is quicker than the atomics with which all cores would climb.
KERNEL resolve_in_order(__global int *restrict parents, __global const int *restrict total,
                        __global int *restrict roots)
{
    if (item_index() > 0) return;
    for (int run = 0, runs = *total; run < runs; run++)
        roots[run] = parents[run] = parents[parents[run]];
}

// For work-items that take four runs, whose reads are then in flight together.
#define EACH_FOUR(four) for (int four = item_index(); 4 * four < *total; four += groups * GROUP)
#define RUNS_OF(four) min(4 * (four) + (int4)(0, 1, 2, 3), (int4)(*total - 1))
#define GATHERED(array, at) (int4)(array[at.x], array[at.y], array[at.z], array[at.w])

// Each run's ancestor `hops` steps up. The first trees are no deeper than a frame has rows and
// planes, so a few launches of this reach their roots without the atomics below.
KERNEL skip_ancestors(__global const int *restrict parents, __global const int *restrict total,
                      int groups, int hops, __global int4 *restrict ancestors)
{
    EACH_FOUR(four) {
        int4 nodes = RUNS_OF(four), above = GATHERED(parents, nodes);
        for (int hop = 1; hop < hops && any(above != nodes); hop++)
            nodes = above, above = GATHERED(parents, nodes);
        ancestors[four] = above;
    }
}

// Pointer jumping: every step is published, so that runs climbing one chain halve it for each
// other. OpenCL 1.2 has no atomic load, hence the atomic_or.
INLINE int climb(__global int *parents, __global const uint *is_root, int run)
{
    if (has_bit(is_root, run)) return run;
    int ancestor = atomic_or(parents + run, 0);
    while (!has_bit(is_root, ancestor)) {
        ancestor = atomic_or(parents + ancestor, 0);
        atomic_xchg(parents + run, ancestor);
    }
    return ancestor;
}

// Only the roots of the first trees have moved in the joins. They are few and their climbs
// long, so a work-group lists those among RUNS_PER_ITEM * GROUP runs, and shares them out.
// The first work-group also ranks the `blocks` of `is_root`, which spares a launch.
KERNEL flatten_roots(__global int *parents, __global const int *restrict total, int groups,
                     __global const uint *restrict is_root,
                     __global const int *restrict first_roots, __global int4 *block_totals,
                     int blocks)
{
    __local int moved[RUNS_PER_ITEM * GROUP], count, sums[SUMS_LENGTH];
    const int me = local_index(), runs = *total;
    rank_totals(block_totals, blocks, group_index() > 0, sums);
    for (int turn = group_index(); turn * RUNS_PER_ITEM * GROUP < runs; turn += groups) {
        if (me == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < RUNS_PER_ITEM; i++) {
            const int run = (turn * RUNS_PER_ITEM + i) * GROUP + me;
            if (run < runs && first_roots[run] == run && !has_bit(is_root, run))
                moved[atomic_inc(&count)] = run;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = me; i < count; i += GROUP) climb(parents, is_root, moved[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// Turns each run's first root into its label.
KERNEL number_runs(__global const int *restrict parents, __global const int *restrict total,
                   int groups, __global const uint *restrict words,
                   __global const ushort *restrict ranks, __global const int *restrict block_ranks,
                   __global int *restrict roots)
{
    const Ranked is_root = {words, ranks, block_ranks};
    EACH_FOUR(four) {
        const int4 own = RUNS_OF(four), earlier = GATHERED(roots, own),
                   at = GATHERED(parents, earlier);
        ((__global int4 *)roots)[four] = (int4)(rank_of(is_root, at.x), rank_of(is_root, at.y),
                                                rank_of(is_root, at.z), rank_of(is_root, at.w));
    }
}

// Makes each frame's labels start at 1, by taking off the components of the frames before it.
KERNEL number_by_frame(__global const uint *restrict words, __global const ushort *restrict ranks,
                       __global const int *restrict block_ranks, int count, int frame_size,
                       __global const uint *restrict root_words,
                       __global const ushort *restrict root_ranks,
                       __global const int *restrict root_block_ranks, __global int *restrict labels)
{
    const Ranked starts = {words, ranks, block_ranks};
    const Ranked is_root = {root_words, root_ranks, root_block_ranks};
    const int word = item_index();
    if (word >= count) return;
    int frame_end = 0, earlier = 0, run = rank_of_word(starts, word);
    for (uint left = words[word]; left; left &= left - 1, run++) {
        const int voxel = word * 32 + lowest_bit(left);
        if (voxel >= frame_end) {
            const int frame_start = voxel - voxel % frame_size;
            frame_end = frame_start + frame_size;
            earlier = count_before(is_root, count_before(starts, frame_start));
        }
        labels[run] -= earlier;
    }
}

KERNEL renumber_runs(__global int *restrict labels, __global const int *restrict total, int groups,
                     __global const int *restrict numbers)
{
    for (int run = item_index(); run < *total; run += groups * GROUP)
        labels[run] = numbers[labels[run] - 1];
}

// A work-item paints PAINTED_FOURS times four voxels.
KERNEL paint(__global const uint *restrict foreground, __global const uint *restrict words,
             __global const ushort *restrict ranks, __global const int *restrict block_ranks,
             __global const int *restrict labels, int count, __global int4 *restrict target)
{
    const Ranked starts = {words, ranks, block_ranks};
    const int fours = divide_up(count, 4),
              first = group_index() * GROUP * PAINTED_FOURS + local_index();
    uint all_sets[PAINTED_FOURS];  // read together, since most need nothing else
#pragma unroll
    for (int i = 0; i < PAINTED_FOURS; i++)
        all_sets[i] = foreground[min(first + i * GROUP, fours - 1) >> 3];
#pragma unroll
    for (int i = 0; i < PAINTED_FOURS; i++) {
        const uint at = first + i * GROUP, word = at / 8, bit = at % 8 * 4;
        if (at >= fours) return;
        const uint set = all_sets[i] >> bit & 15;
        int4 painted = 0;
        if (set) {
            // No branch for each voxel, which a CPU would guess wrongly on a ragged mask.
            const uint4 begun = (uint4)words[word] << ((uint4)(31, 30, 29, 28) - bit);
            // The 0 is a vector, since Oclgrind gets the maximum of a vector and a scalar wrong.
            const int4 run =
                max(rank_of_word(starts, word) + as_int4(popcount(begun)) - 1, (int4)0);
            painted = (int4)(labels[run.x], labels[run.y], labels[run.z], labels[run.w]);
            painted &= ((uint4)set & (uint4)(1, 2, 4, 8)) != 0;
        }
        target[at] = painted;
    }
}

// The flat position of each component's first voxel.
KERNEL first_voxels(__global const uint *restrict words, __global const ushort *restrict ranks,
                    __global const int *restrict block_ranks, int count,
                    __global const uint *restrict root_words,
                    __global const ushort *restrict root_ranks,
                    __global const int *restrict root_block_ranks, __global int *restrict positions)
{
    const Ranked starts = {words, ranks, block_ranks};
    const Ranked is_root = {root_words, root_ranks, root_block_ranks};
    const int word = item_index();
    if (word >= count) return;
    int run = rank_of_word(starts, word);
    for (uint left = words[word]; left; left &= left - 1, run++)
        if (has_bit(root_words, run))
            positions[rank_of(is_root, run) - 1] = word * 32 + lowest_bit(left);
}
