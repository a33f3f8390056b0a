// A watershed of the distance map, without a queue.
//
// Voxels are ordered by cost and then by raster position, so there are no plateaus. Each climbs
// its steepest slope to a peak, and a peak's voxels are its basin. A peak with nothing higher near
// it in its object is a seed, unless it is too low. Then, round by round, every group of basins
// without a seed joins the group beyond its highest pass (Boruvka), which is the order in which a
// flood would reach them.
//
// A link is 0 for the background, a voxel's position + 1, or the complement of a basin's number.
// Those numbers vary from run to run, but nothing is decided by them.
// `shape` is (z, y, x, frames).
#include "common.h"
#include "segmentation/ranks.h"
#include "measure/costs.h"

#define STEPS_PER_LEAP 32

INLINE int voxel_count(int4 shape) { return shape.s0 * shape.s1 * shape.s2 * shape.s3; }

// Within its frame.
INLINE int4 place_of(int voxel, int4 shape)
{
    const int row = voxel / shape.s2;
    const int z = shape.s3 > 1 ? row / shape.s1 % shape.s0 : row / shape.s1;
    return (int4)(z, row % shape.s1, voxel % shape.s2, 0);
}

INLINE bool is_higher(COST cost, uint at, COST other_cost, uint other_at)
{
    return cost > other_cost || (cost == other_cost && at < other_at);
}

KERNEL climb(__global const COST *restrict costs, __global const int *restrict objects, int4 shape,
             float4 weights, __global int *restrict links, __global int *restrict peaks,
             __global int *peak_count)
{
    const int voxel = item_index();
    if (voxel >= voxel_count(shape)) return;
    const int object = objects[voxel];
    int link = 0;
    if (object) {
        const int4 place = place_of(voxel, shape);
        const int4 low = max(-place, (int4)-1), high = min(shape - 1 - place, (int4)1);
        const COST own = costs[voxel];
        const float height = sqrt((float)own);
        float steepest = -INFINITY;
        for (int z = low.s0; z <= high.s0; z++)
            for (int y = low.s1; y <= high.s1; y++)
                for (int x = low.s2; x <= high.s2; x++) {
                    const int other = voxel + (z * shape.s1 + y) * shape.s2 + x;
                    const COST cost = costs[other];
                    if (!is_higher(cost, other, own, voxel) || objects[other] != object) continue;
                    const float step = z * z * weights.s0 + y * y * weights.s1 + x * x * weights.s2;
                    const float slope = (sqrt((float)cost) - height) * rsqrt(step);
                    if (slope > steepest) steepest = slope, link = other + 1;
                }
        if (!link) {
            const int basin = atomic_inc(peak_count);
            peaks[basin] = voxel;
            link = ~basin;
        }
    }
    links[voxel] = link;
}

// A work-group for each peak. `seeds` gets the object of each seed, and 0 for other peaks.
KERNEL find_seeds(__global const COST *restrict costs, __global const int *restrict objects,
                  int4 shape, __global const int *restrict peaks, int4 reach, float4 per_step,
                  COST least_cost, __global int *restrict seeds, __global int *restrict groups,
                  __global uint *restrict passes)
{
    __local int is_overlooked;
    if (local_index() == 0) is_overlooked = costs[peaks[group_index()]] < least_cost;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int basin = group_index(), peak = peaks[basin], object = objects[peak];
    const COST own = costs[peak];
    const int4 centre = place_of(peak, shape), low = max(centre - reach, (int4)0);
    const int4 window = min(centre + reach + 1, shape) - low;
    const int frame_start = peak - peak % (shape.s0 * shape.s1 * shape.s2);
    for (int row = local_index(); row < window.s0 * window.s1; row += GROUP) {
        const int z = low.s0 + row / window.s1, y = low.s1 + row % window.s1;
        const float dz = (z - centre.s0) * per_step.s0, dy = (y - centre.s1) * per_step.s1;
        const float room = 1.000001f - dz * dz - dy * dy;
        if (room < 0) continue;
        const int chord = min((int)(exact_root(room) / per_step.s2), reach.s2);
        const int line = frame_start + (z * shape.s1 + y) * shape.s2;
        const int last = line + min(centre.s2 + chord, shape.s2 - 1);
        bool found = false;
        for (int at = line + max(centre.s2 - chord, 0); at <= last; at++)
            found |= is_higher(costs[at], at, own, peak) & (objects[at] == object);
        if (found) {
            atomic_or(&is_overlooked, 1);
            break;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (local_index() == 0)
        seeds[basin] = is_overlooked ? 0 : object, groups[basin] = basin, passes[basin] = 0;
}

KERNEL leap(__global const int *restrict links, int count, __global int *restrict further,
            __global int *is_unfinished)
{
    if (item_index() >= count) return;
    int link = links[item_index()];
    for (int step = 0; link > 0 && step < STEPS_PER_LEAP; step++) link = links[link - 1];
    further[item_index()] = link;
    if (link > 0) atomic_or(is_unfinished, 1);
}

// A pass is the face between a voxel and the next along an axis: 3 * voxel + axis + 1.
INLINE int2 sides_of(uint pass, int4 shape)
{
    const int voxel = (pass - 1) / 3, axis = (pass - 1) % 3;
    return (int2)(voxel, voxel + (axis == 0 ? shape.s1 * shape.s2 : axis == 1 ? shape.s2 : 1));
}

KERNEL find_passes(__global const COST *restrict costs, __global const int *restrict links,
                   int4 shape, __global const int *restrict groups,
                   __global const int *restrict seeds, __global uint *passes)
{
    const int voxel = item_index();
    if (voxel >= voxel_count(shape) || !links[voxel]) return;
    const int group = groups[~links[voxel]];
    if (seeds[group]) return;
    const int4 place = place_of(voxel, shape);
    uint best = 0;
    COST height = 0;
#pragma unroll
    for (int side = 0; side < 6; side++) {
        const int axis = side / 2;
        const int step = axis == 0 ? shape.s1 * shape.s2 : axis == 1 ? shape.s2 : 1;
        const int4 room = side % 2 ? shape - 1 - place : place;
        if (!(axis == 0 ? room.s0 : axis == 1 ? room.s1 : room.s2)) continue;
        const int other = side % 2 ? voxel + step : voxel - step;
        if (!links[other] || groups[~links[other]] == group) continue;
        const COST cost = min(costs[voxel], costs[other]);
        const uint pass = 3u * min(voxel, other) + axis + 1;
        if (is_higher(cost, pass, height, best)) height = cost, best = pass;
    }
    if (!best) return;
    uint held = 0, seen;
    while ((seen = atomic_cmpxchg(passes + group, held, best)) != held) {
        const int2 sides = sides_of(seen, shape);
        if (!is_higher(height, best, min(costs[sides.x], costs[sides.y]), seen)) return;
        held = seen;
    }
}

// Of two groups that chose the same pass, one stays a root.
KERNEL cross_passes(__global const int *restrict links, int4 shape, int count,
                    __global const int *restrict groups, __global const uint *restrict passes,
                    __global int *restrict parents)
{
    const int basin = item_index();
    if (basin >= count) return;
    int parent = groups[basin];
    if (passes[basin]) {
        const int2 sides = sides_of(passes[basin], shape);
        const int beyond = groups[~links[sides.x]] + groups[~links[sides.y]] - basin;
        if (passes[beyond] != passes[basin] || beyond < basin) parent = beyond;
    }
    parents[basin] = parent;
}

KERNEL regroup(__global const int *restrict parents, int count, __global const int *restrict seeds,
               __global int *restrict groups, __global uint *restrict passes,
               __global int *is_unfinished)
{
    const int basin = item_index();
    if (basin >= count) return;
    int root = basin;
    while (parents[root] != root) root = parents[root];
    // A group that had no pass is a whole object, which may have no seed.
    if (root == basin && !seeds[root] && passes[basin]) atomic_or(is_unfinished, 1);
    groups[basin] = root, passes[basin] = 0;
}

KERNEL mark_seeds(__global const int *restrict peaks, __global const int *restrict seeds, int count,
                  __global uint *marks)
{
    const int basin = item_index();
    if (basin < count && seeds[basin])
        atomic_or(marks + peaks[basin] / 32, 1u << peaks[basin] % 32);
}

// The seeds of each frame are numbered from 1, in raster order. Other peaks get 0.
KERNEL number_seeds(__global const int *restrict peaks, int count, int frame_size,
                    __global const uint *restrict words, __global const ushort *restrict ranks,
                    __global const int *restrict block_ranks, __global int *restrict numbers)
{
    if (item_index() >= count) return;
    const int peak = peaks[item_index()], frame_start = peak - peak % frame_size;
    const Ranked marks = {words, ranks, block_ranks};
    const int number = rank_of(marks, peak) - count_before(marks, frame_start);
    numbers[item_index()] = has_bit(words, peak) ? number : 0;
}

// Turns links into labels. Where a seed's number is 0, the label is taken from `given`.
KERNEL paint_basins(__global int *restrict links, int count, __global const int *restrict groups,
                    __global const int *restrict numbers, __global const int *restrict given)
{
    const int voxel = item_index();
    if (voxel >= count || !links[voxel]) return;
    const int number = numbers[groups[~links[voxel]]];
    links[voxel] = number || !given ? number : given[voxel];
}
