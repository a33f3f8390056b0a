// Connected components, the part that works on runs; label.cl has the rest.
//
// Runs form a union-find forest in which a parent is always the smaller number. A component's
// root is then its first run in raster order, and the rank of that root among all roots is
// scikit-image's label.
#include "common.h"
#include "bits.h"

#define RUNS_PER_ITEM 8  // as in ops/segmentation/_union_find.py

// The sum of `value` over the work-items before this one, and over all of them in `total`.
INLINE int sum_before(int value, __local int *sums, int *total)
{
    const int me = local_index();
    int sum = value;
    for (int span = 1; span < GROUP; span *= 2) {
        sums[me] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me >= span) sum += sums[me - span];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    sums[me] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = sums[GROUP - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum - value;
}

// Each work-item takes `each` words in a row.
KERNEL count_bits(__global const uint *restrict words, int count, int each,
                  __global int *restrict item_ranks, __global int *restrict group_totals)
{
    __local int sums[GROUP];
    const int first = item_index() * each, stop = min(first + each, count);
    int found = 0, total;
    for (int word = first; word < stop; word++) found += popcount(words[word]);
    item_ranks[item_index()] = sum_before(found, sums, &total);
    if (local_index() == 0) group_totals[group_index()] = total;
}

// In one work-group: totals become sums of those before, and totals[count] the sum of all.
KERNEL rank_groups(__global int *totals, int count)
{
    __local int sums[GROUP];
    const int each = divide_up(count, GROUP);
    const int first = local_index() * each, stop = min(first + each, count);
    int found = 0, total;
    for (int i = first; i < stop; i++) found += totals[i];
    int rank = sum_before(found, sums, &total);
    for (int i = first; i < stop; i++) {
        const int own = totals[i];
        totals[i] = rank;
        rank += own;
    }
    if (local_index() == 0) totals[count] = total;
}

KERNEL rank_words(__global const uint *restrict words, int count, int each,
                  __global const int *restrict item_ranks,
                  __global const int *restrict group_ranks, __global int *restrict ranks)
{
    const int first = item_index() * each, stop = min(first + each, count);
    int rank = group_ranks[group_index()] + item_ranks[item_index()];
    for (int word = first; word < stop; word++) {
        ranks[word] = rank;
        rank += popcount(words[word]);
    }
}

KERNEL plant(__global int *parents, int runs)
{
    if (item_index() < runs) parents[item_index()] = item_index();
}

KERNEL mark_roots(__global const int *restrict parents, int runs, __global uint *restrict is_root)
{
    const int word = item_index();
    if (word >= divide_up(runs, 32)) return;
    uint found = 0;
#pragma unroll
    for (int bit = 0; bit < 32; bit += 4) {
        const int run = word * 32 + bit;
        if (run >= runs) break;
        const int4 own = ((__global const int4 *)parents)[run / 4] == run + (int4)(0, 1, 2, 3);
        found |= (uint)((own.x & 1) | (own.y & 2) | (own.z & 4) | (own.w & 8)) << bit;
    }
    is_root[word] = runs - word * 32 < 32 ? found & ((1u << (runs & 31)) - 1) : found;
}

// One work-item points every run at its root. Parents come first, so one step each is enough,
// and on a CPU that is quicker than the atomics with which all cores would climb.
KERNEL resolve_in_order(__global int *restrict parents, int runs, __global int *restrict roots)
{
    if (item_index() > 0) return;
    for (int run = 0; run < runs; run++) roots[run] = parents[run] = parents[parents[run]];
}

// Each run's ancestor `hops` steps up. Plain reads are far cheaper than the atomic ones below.
KERNEL skip_ancestors(__global const int *restrict parents, int runs, int hops,
                      __global int *restrict ancestors)
{
    if (item_index() >= runs) return;
    int node = item_index(), parent = parents[node];
    for (int hop = 1; hop < hops && parent != node; hop++) node = parent, parent = parents[node];
    ancestors[item_index()] = parent;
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

KERNEL find_roots(__global int *parents, int runs, __global const uint *restrict is_root,
                  __global int *restrict roots)
{
    const int run = item_index();
    if (run < runs) roots[run] = climb(parents, is_root, run);
}

// Only the roots of the first trees have moved since find_roots. They are few and their climbs
// long, so a work-group lists those among RUNS_PER_ITEM * GROUP runs, and shares them out.
KERNEL flatten_roots(__global int *parents, int runs, __global const uint *restrict is_root,
                     __global const int *restrict first_roots)
{
    __local int moved[RUNS_PER_ITEM * GROUP], count;
    const int me = local_index();
    if (me == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < RUNS_PER_ITEM; i++) {
        const int run = (group_index() * RUNS_PER_ITEM + i) * GROUP + me;
        if (run < runs && first_roots[run] == run && !has_bit(is_root, run))
            moved[atomic_inc(&count)] = run;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = me; i < count; i += GROUP) climb(parents, is_root, moved[i]);
}

// Turns each run's first root into its label.
KERNEL number_runs(__global const int *restrict parents, int runs,
                   __global const uint *restrict is_root, __global const int *restrict root_ranks,
                   __global int *restrict roots)
{
    const int run = item_index();
    if (run < runs) roots[run] = rank_of(is_root, root_ranks, parents[roots[run]]);
}

// Makes each frame's labels start at 1, by taking off the components of the frames before it.
KERNEL number_by_frame(__global const uint *restrict starts, __global const int *restrict ranks,
                       int words, int frame_size, __global const uint *restrict is_root,
                       __global const int *restrict root_ranks, __global int *restrict labels)
{
    const int word = item_index();
    if (word >= words) return;
    int frame_end = 0, earlier = 0, run = ranks[word];
    for (uint left = starts[word]; left; left &= left - 1, run++) {
        const int voxel = word * 32 + lowest_bit(left);
        if (voxel >= frame_end) {
            const int frame_start = voxel - voxel % frame_size;
            frame_end = frame_start + frame_size;
            earlier = count_before(is_root, root_ranks, count_before(starts, ranks, frame_start));
        }
        labels[run] -= earlier;
    }
}

KERNEL renumber_runs(__global int *restrict labels, int runs, __global const int *restrict numbers)
{
    const int run = item_index();
    if (run < runs) labels[run] = numbers[labels[run] - 1];
}

// Four voxels for each work-item.
KERNEL paint(__global const uint *restrict foreground, __global const uint *restrict starts,
             __global const int *restrict ranks, __global const int *restrict labels, int count,
             __global int4 *restrict target)
{
    const int at = item_index();
    if (at >= divide_up(count, 4)) return;
    const int word = at / 8, bit = at % 8 * 4;
    const uint set = foreground[word] >> bit & 15;
    int4 painted = 0;
    if (set) {
        // No branch for each voxel, which a CPU would guess wrongly on a ragged mask.
        const uint4 begun = (uint4)starts[word] << ((uint4)(31, 30, 29, 28) - (uint)bit);
        // The 0 is a vector, since Oclgrind gets the maximum of a vector and a scalar wrong.
        const int4 run = max(ranks[word] + as_int4(popcount(begun)) - 1, (int4)0);
        painted = (int4)(labels[run.x], labels[run.y], labels[run.z], labels[run.w]);
        painted &= ((uint4)set & (uint4)(1, 2, 4, 8)) != 0;
    }
    target[at] = painted;
}

// The flat position of each component's first voxel.
KERNEL first_voxels(__global const uint *restrict starts, __global const int *restrict ranks,
                    int words, __global const uint *restrict is_root,
                    __global const int *restrict root_ranks, __global int *restrict positions)
{
    const int word = item_index();
    if (word >= words) return;
    int run = ranks[word];
    for (uint left = starts[word]; left; left &= left - 1, run++)
        if (has_bit(is_root, run))
            positions[rank_of(is_root, root_ranks, run) - 1] = word * 32 + lowest_bit(left);
}
