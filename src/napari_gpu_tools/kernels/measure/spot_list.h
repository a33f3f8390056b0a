// A list of spots that work-items add to in any order, and from which each spot's rank in raster
// order can be read without a sort.
//
// Pixels fall into buckets. `index` begins with the count of all spots. Then comes the last spot to
// have entered each bucket, from which `earlier` leads through the others. Then comes a tree: the
// count of each bucket, of every 16 buckets, of every 16 of those, and so on. It starts as zeros.
#ifndef SPOT_LIST_H
#define SPOT_LIST_H

#define BUCKET_BITS 8  // these two and a Spot's size are as in ops/measure/_spot_list.py
#define BRANCH_BITS 4

typedef struct {
    union { T value; ulong room; } intensity;
    int peak, centre;  // pixels, counted in raster order through the run's part of the target
    int earlier;  // a spot, counted from 1
    float contrast, shifts[3];
    int is_flat;
} Spot;

// For the spot in `slot`, once it has its centre.
INLINE void enter_spot(__global Spot *spots, int slot, __global int *index, int buckets)
{
    int node = spots[slot].centre >> BUCKET_BITS;
    spots[slot].earlier = atomic_xchg(index + 1 + node, slot + 1);
    __global int *counts = index + 1 + buckets;
    for (int last = buckets - 1; last; counts += last + 1, last >>= BRANCH_BITS) {
        atomic_inc(counts + node);
        node >>= BRANCH_BITS;
    }
}

// How many spots come before this one, by their centres and then by their peaks.
INLINE int rank_of(__global const Spot *spots, int slot, __global const int *index, int buckets)
{
    const int centre = spots[slot].centre, peak = spots[slot].peak;
    int node = centre >> BUCKET_BITS, rank = 0;
    for (int next = index[1 + node]; next; next = spots[next - 1].earlier) {
        __global const Spot *other = spots + next - 1;
        rank += other->centre < centre || (other->centre == centre && other->peak < peak);
    }
    __global const int *counts = index + 1 + buckets;
    for (int last = buckets - 1; node; counts += last + 1, last >>= BRANCH_BITS) {
        for (int sibling = node >> BRANCH_BITS << BRANCH_BITS; sibling < node; sibling++)
            rank += counts[sibling];
        node >>= BRANCH_BITS;
    }
    return rank;
}

#endif
