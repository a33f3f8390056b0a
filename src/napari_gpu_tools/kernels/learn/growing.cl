// Grows extremely randomised trees, one for each work-group.
//
// A tree's nodes are split in the order in which they were made. A node's samples are a span of
// one of two lists, and those of its children the same span of the other. It tries CANDIDATES
// splits, each a random feature cut somewhere between two of its samples, and keeps the one that
// leaves the least Gini impurity. Nothing depends on timing, so a seed gives one forest.
#include "common.h"
#include "learn/random.h"

#define LEAF -1
// An entry of a list is a sample's row, above four bits of its class.
#define VALUE(entry, feature) rows[((entry) >> 4) * columns + (feature)]
#define CLASSES ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define BOTH_FENCES (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

INLINE int sum_of(int16 counts)
{
    const int8 eight = counts.lo + counts.hi;
    const int4 four = eight.lo + eight.hi;
    return four.x + four.y + four.z + four.w;
}

// The number of samples, less their Gini impurity times that number.
INLINE float purity(int16 counts) { return (float)sum_of(counts * counts) / sum_of(counts); }

// Slot i of a tree gets a random row from edges[i] up to edges[i + 1]. `nodes` holds the features
// of all trees, then their children, then their thresholds; a tree has room for `most` nodes.
KERNEL grow_trees(__global const float *restrict rows, int columns,
                  __global const uchar *restrict classes, __global const int *restrict edges,
                  int slots, uint seed, __global int *orders, __global int4 *spans,
                  __global int *restrict nodes, int most, int trees, __global int *restrict sizes)
{
    __local float scores[CANDIDATES], thresholds[CANDIDATES];
    __local int features[CANDIDATES], lefts[GROUP];
    const int tree = group_index(), item = local_index();
    const uint tree_key = key_of(seed, tree);
    orders += 2 * tree * slots;
    spans += tree * most;
    nodes += tree * most;

    for (int slot = item; slot < slots; slot += GROUP) {
        uint key = key_of(~tree_key, slot);
        const int row = edges[slot] + next_below(&key, edges[slot + 1] - edges[slot]);
        orders[slot] = row << 4 | classes[row];
    }
    if (item == 0) spans[0] = (int4)(0, slots, 0, 0);  // the first sample, the end, and the depth

    int size = 1;
    for (int node = 0; node < size; node++) {
        barrier(BOTH_FENCES);
        const int first = spans[node].x, end = spans[node].y, depth = spans[node].z;
        __global const int *order = orders + depth % 2 * slots;
        __global int *next = orders + (1 - depth % 2) * slots;
        // The samples stay in the order of their classes, so the two ends show whether all agree.
        const bool is_mixed = (order[first] & 15) != (order[end - 1] & 15);
        const bool may_split = is_mixed && depth < MOST_DEPTH && size + 2 <= most;

        int16 all = 0;
        for (int at = first; is_mixed && at < end; at++) all -= CLASSES == (order[at] & 15);
        for (int candidate = item; candidate < CANDIDATES; candidate += GROUP) {
            scores[candidate] = 0.0f;
            if (!may_split) continue;
            uint key = key_of(tree_key, node * CANDIDATES + candidate);
            const int feature = next_below(&key, columns);
            const float a = VALUE(order[first + next_below(&key, end - first)], feature);
            const float b = VALUE(order[first + next_below(&key, end - first)], feature);
            const float threshold = a + next_fraction(&key) * (b - a);
            int16 left = 0;
#pragma unroll 4
            for (int at = first; at < end; at++) {
                const int entry = order[at];
                left -= CLASSES == (VALUE(entry, feature) <= threshold ? entry & 15 : -1);
            }
            if (isfinite(threshold) && sum_of(left) > 0 && sum_of(left) < end - first)
                scores[candidate] = purity(left) + purity(all - left);
            features[candidate] = feature;
            thresholds[candidate] = threshold;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        int best = 0;
        for (int other = 1; may_split && other < CANDIDATES; other++)
            if (scores[other] > scores[best]) best = other;
        const bool splits = scores[best] > 0.0f;
        const int feature = splits ? features[best] : LEAF;
        const float threshold = splits ? thresholds[best] : 0.0f;

        // Each item moves a stretch of the samples, which keeps their order on both sides.
        const int stretch = splits ? divide_up(end - first, GROUP) : 0;
        const int from = min(first + item * stretch, end), to = min(from + stretch, end);
        int own = 0;
        for (int at = from; at < to; at++) own += VALUE(order[at], feature) <= threshold;
        lefts[item] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = first, middle = first;
        for (int other = 0; splits && other < GROUP; other++) {
            left += other < item ? lefts[other] : 0;
            middle += lefts[other];
        }
        for (int at = from, right = middle + from - left; at < to; at++)
            next[VALUE(order[at], feature) <= threshold ? left++ : right++] = order[at];

        if (item == 0) {
            int counts[16], commonest = order[first] & 15;
            vstore16(all, 0, counts);
            for (int other = 0; is_mixed && !splits && other < 16; other++)
                if (counts[other] > counts[commonest]) commonest = other;
            nodes[node] = feature;
            nodes[trees * most + node] = splits ? size : commonest;
            nodes[2 * trees * most + node] = as_int(threshold);
            if (splits) {
                spans[size] = (int4)(first, middle, depth + 1, 0);
                spans[size + 1] = (int4)(middle, end, depth + 1, 0);
            }
        }
        size += splits ? 2 : 0;
    }
    if (item == 0) sizes[tree] = size;
}
