// The seeded watershed's kernels that never read the image. watershed.cl has the rest.
#include "segmentation/basins.h"

#define BATCH (IS_CPU ? 2 : 32)  // loads that a long walk has in flight together

// Carries distances along `length` voxels, and tells whether the way back would shorten any.
INLINE bool carry(__global ushort *distances, int start, int step, int length)
{
    int carried = distances[start];
    bool has_drop = false;
    for (int done = 1; done < length; done += BATCH) {
        int held[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            held[k] = done + k < length ? distances[start + (done + k) * step] : -1;
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            has_drop |= (held[k] >= 0) & (held[k] + 1 < carried);
            if (carried + 1 < held[k]) distances[start + (done + k) * step] = carried + 1;
            carried = min(carried + 1, held[k]);
        }
    }
    return has_drop;
}

// One work-item would keep a whole GPU waiting on a stretch that is longer than this. So its
// work-group carries up to MOST_SHARED of those together, in pieces of EACH voxels for each item.
#define LONG_STRETCH 512
#define MOST_SHARED 8
#define FAR (1 << 30)

#if !IS_CPU
INLINE int shared_length(__global const uchar *level_sides, int count, int first, int step,
                         uint after, __local int *found)
{
    const int room = (count - 1 - first) / step;
    if (local_index() == 0) *found = FAR;
    for (int done = 0;; done += EACH * GROUP) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int end = FAR;
#pragma unroll
        for (int k = EACH - 1; k >= 0; k--) {
            const int at = min(done + k * GROUP + local_index(), room);
            end = level_sides[first + at * step] & after ? end : at;
        }
        if (end < FAR) atomic_min(found, end);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (*found < FAR) return *found + 1;
    }
}

// Carrying forward makes distance i the least of distance[j] - j up to i, plus i: a prefix scan.
// Carrying back is the mirror image. `bound` is that least value from the pieces before this one.
INLINE int carry_piece(__global ushort *distances, int start, int step, int length, int done,
                       int bound, __local int2 *least)
{
    const int me = local_index(), own = done + me * EACH;
    int held[EACH];
    int2 mine = FAR;
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        held[k] = own + k < length ? distances[start + (own + k) * step] : FAR;
        if (own + k < length) mine = min(mine, held[k] + (int2)(-(own + k), own + k));
    }
    for (int reach = 1;; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        least[me] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (reach >= GROUP) break;
        mine = min(mine, (int2)(least[max(me - reach, 0)].x, least[min(me + reach, GROUP - 1)].y));
    }
    int forward = (me ? min(bound, least[me - 1].x) : bound) + own - 1, carried[EACH];
    int back = (me + 1 < GROUP ? least[me + 1].y : FAR) - own - EACH;
#pragma unroll
    for (int k = 0; k < EACH; k++) carried[k] = forward = min(forward + 1, held[k]);
#pragma unroll
    for (int k = EACH - 1; k >= 0; k--) {
        back = min(back + 1, carried[k]);
        if (own + k < length && back < held[k]) distances[start + (own + k) * step] = back;
    }
    return min(bound, least[GROUP - 1].x);
}
#endif

// Carries distances both ways along every straight stretch of level voxels on one axis, whose
// stride is `step`. A stretch belongs to the work-item that has its first voxel.
KERNEL sweep_plateaus(__global const uchar *restrict level_sides, int count, int axis, int step,
                      __global ushort *restrict distances)
{
    const uint before = 1 << axis, after = 32 >> axis;
#if !IS_CPU
    __local int long_count, long_starts[MOST_SHARED], found;
    __local int2 least[GROUP];
    if (local_index() == 0) long_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    uint starts = 0;
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        const uint level = voxel_index(k) < count ? level_sides[voxel_index(k)] : 0;
        starts |= ((level & (before | after)) == after) << k;
    }
    for (; starts; starts &= starts - 1) {
        const int first = voxel_index(lowest_bit(starts));
        int last = first + step;
        if (!(level_sides[last] & after)) {  // by far the commonest stretch in a noisy image
            const int a = distances[first], b = distances[last];
            if (a + 1 < b) distances[last] = a + 1;
            if (b + 1 < a) distances[first] = b + 1;
            continue;
        }
        int length = 2, slot = MOST_SHARED;
        for (int ahead = BATCH; ahead == BATCH; length += ahead, last += ahead * step) {
#if !IS_CPU
            if (length == LONG_STRETCH + 2 && (slot = atomic_inc(&long_count)) < MOST_SHARED) {
                long_starts[slot] = first;
                break;
            }
#endif
            const int room = (count - 1 - last) / step;
#pragma unroll
            for (int k = BATCH - 1; k >= 0; k--)
                ahead = level_sides[last + min(k, room) * step] & after ? ahead : k;
        }
        if (slot >= MOST_SHARED && carry(distances, first, step, length))
            carry(distances, last, -step, length);
    }
#if !IS_CPU
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int slot = 0; slot < min(long_count, MOST_SHARED); slot++) {
        const int first = long_starts[slot];
        const int length = shared_length(level_sides, count, first, step, after, &found);
        // A stretch of several pieces is walked again from its other end.
        for (int way = 0; way < (length > EACH * GROUP ? 2 : 1); way++) {
            for (int done = 0, bound = FAR; done < length; done += EACH * GROUP)
                bound = carry_piece(distances, first + way * (length - 1) * step,
                                    way ? -step : step, length, done, bound, least);
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        }
    }
#endif
}

// Follows pointers. Each launch divides the length of every chain by `steps`.
KERNEL follow_links(__global const uint *restrict links, int count, int steps,
                    __global uint *restrict further, __global int *is_unfinished)
{
    uint link = item_index() < count ? links[item_index()] : 0;
    for (int step = 1; tag_of(link) == POINTER && step < steps; step++)
        link = links[index_of(link)];
    if (item_index() < count) further[item_index()] = link;
    // All work-items would wait their turn at the flag, so each work-group raises it once.
    __local int has_any;
    if (local_index() == 0) has_any = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tag_of(link) == POINTER) atomic_or(&has_any, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (local_index() == 0 && has_any) atomic_or(is_unfinished, 1);
}

// Readies the table for a round. In the first, each basin is a group of its own.
KERNEL start_round(int count, int is_first, __global uint *restrict groups,
                   __global int *restrict bounds, __global uint *restrict passes)
{
    const int basin = item_index();
    if (basin >= count) return;
    if (is_first) groups[basin] = BASIN | basin;
    bounds[basin] = INT_MAX, passes[basin] = NO_PASS;
}

// Points each group at the one beyond its lowest pass. Of two that chose the same pass, one stays.
// `crossed`, if given, gets the pass of each group that joins another.
KERNEL join_groups(__global const uint *restrict links, int2 steps, int count,
                   __global const uint *restrict groups, __global const uint *restrict passes,
                   __global uint *restrict parents, __global uint *restrict crossed,
                   __global int *has_joined)
{
    __local int has_any;
    if (local_index() == 0) has_any = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int basin = item_index();
    if (basin < count) {
        const uint own = BASIN | basin, pass = passes[basin];
        uint parent = groups[basin];
        if (pass != NO_PASS) {
            const int2 ends = ends_of(pass, steps);
            const uint beyond =
                group_of(links[ends.x], groups) ^ group_of(links[ends.y], groups) ^ own;
            if (tag_of(beyond) == MARKER || passes[index_of(beyond)] != pass || beyond < own) {
                parent = beyond;
                if (crossed) crossed[basin] = pass;
                atomic_or(&has_any, 1);
            }
        }
        const bool is_pointer = tag_of(parent) == BASIN && parent != own;
        parents[basin] = is_pointer ? POINTER | index_of(parent) : parent;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (local_index() == 0 && has_any) atomic_or(has_joined, 1);
}

KERNEL paint_markers(__global const uint *restrict links, __global const uint *restrict groups,
                     __global const int *restrict markers, int count, __global int *restrict labels)
{
    if (item_index() >= count) return;
    const uint group = group_of(links[item_index()], groups);
    labels[item_index()] = tag_of(group) == MARKER ? markers[index_of(group)] : 0;
}
