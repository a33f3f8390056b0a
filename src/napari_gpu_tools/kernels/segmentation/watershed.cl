// The seeded watershed's kernels that compare the image's values, of type T. basins.cl has the rest.
//
// Voxels are ordered by height, then by their distance across a plateau, then by position.
// Passes are ordered by the heights of their higher and lower voxel, then by those voxels'
// distances, then by their positions. `pass_order` in _flooding.py is the same order on the host.
#include "segmentation/basins.h"

#if T_IS_FLOAT
// An integer in the order of the floats, with NaN as infinity. It survives flushing to zero.
typedef int Height;
INLINE Height height_of(T value)
{
    const int bits = as_int(value), size = bits & 0x7fffffff;
    return size > 0x7f800000 ? 0x7f800000 : bits < 0 ? -size : size;
}
#else
typedef T Height;
INLINE Height height_of(T value) { return value; }
#endif

// Gives each voxel its `sides` that lead to a voxel in the mask, and its `level_sides` that lead to
// one of its own height. Distances start at 0 on a marker and at 1 beside a lower voxel.
// `shape` is one frame's (z, y, x).
KERNEL find_plateaus(__global const T *restrict image, __global const int *restrict markers,
                     __global const uchar *restrict mask, int count, int4 shape,
                     __global uchar *restrict sides, __global uchar *restrict level_sides,
                     __global ushort *restrict distances)
{
    const int voxel = item_index();
    if (voxel >= count) return;
    uint open = 0, level = 0, distance = UNREACHED;
    if (!mask || mask[voxel]) {
        const uint row = (uint)voxel / shape.s2, plane = row / shape.s1;
        const int x = voxel - row * shape.s2, y = row - plane * shape.s1, z = plane % shape.s0;
        const uint inside = (z > 0) | (y > 0) << 1 | (x > 0) << 2 | (x < shape.s2 - 1) << 3 |
                            (y < shape.s1 - 1) << 4 | (z < shape.s0 - 1) << 5;
        const int2 steps = (int2)(shape.s1 * shape.s2, shape.s2);
        const Height own = height_of(image[voxel]);
#pragma unroll
        for (int side = 0; side < 6; side++) {
            const int other = inside >> side & 1 ? voxel + step_to(side, steps) : voxel;
            const Height height = height_of(image[other]);
            const uint is_open = other != voxel && (!mask || mask[other]);
            open |= is_open << side;
            level |= (is_open & (height == own)) << side;
            if (is_open & (height < own)) distance = 1;
        }
        if (markers[voxel]) distance = 0;
    }
    sides[voxel] = open, level_sides[voxel] = level, distances[voxel] = distance;
}

// Links each voxel to its lowest neighbour. One that is lower than them all starts a basin.
KERNEL descend(__global const T *restrict image, __global const int *restrict markers,
               __global const uchar *restrict mask, __global const uchar *restrict sides,
               __global const ushort *restrict distances, int count, int2 steps,
               __global uint *restrict links, __global int *basin_count)
{
    const int voxel = item_index();
    if (voxel >= count) return;
    uint link = 0;
    if (!mask || mask[voxel]) {
        const uint open = sides[voxel];
        int lowest = voxel;
        Height least = height_of(image[voxel]);
        ushort nearest = distances[voxel];
#pragma unroll
        for (int side = 0; side < 6; side++) {
            const int other = open >> side & 1 ? voxel + step_to(side, steps) : voxel;
            const Height height = height_of(image[other]);
            const ushort distance = distances[other];
            const bool wins_tie = (distance < nearest) | ((distance == nearest) & (other < lowest));
            if ((height < least) | ((height == least) & wins_tie))
                lowest = other, least = height, nearest = distance;
        }
        link = markers[voxel]    ? MARKER | voxel
               : lowest != voxel ? POINTER | lowest
                                 : BASIN | atomic_inc(basin_count);
    }
    links[voxel] = link;
}

// Whether one pass is lower than another, by the whole order.
INLINE bool is_lower(uint pass, uint other_pass, __global const T *image,
                     __global const ushort *distances, int2 steps)
{
    int2 a = ends_of(pass, steps), b = ends_of(other_pass, steps);
    const Height a0 = height_of(image[a.x]), a1 = height_of(image[a.y]);
    const Height b0 = height_of(image[b.x]), b1 = height_of(image[b.y]);
    if (max(a0, a1) != max(b0, b1)) return max(a0, a1) < max(b0, b1);
    if (min(a0, a1) != min(b0, b1)) return min(a0, a1) < min(b0, b1);
    // From here on, y is the higher end.
    if (a0 > a1 || (a0 == a1 && distances[a.x] > distances[a.y])) a = a.yx;
    if (b0 > b1 || (b0 == b1 && distances[b.x] > distances[b.y])) b = b.yx;
    if (distances[a.y] != distances[b.y]) return distances[a.y] < distances[b.y];
    if (distances[a.x] != distances[b.x]) return distances[a.x] < distances[b.x];
    return a.y != b.y ? a.y < b.y : a.x < b.x;
}

#define SLOTS 512

// Finds the lowest pass out of each group that has no marker yet. `bounds` holds the least height
// seen for each, so that few voxels have to contend for `passes`. Sides that no longer lead out of
// such a group are closed, so that later rounds skip them.
KERNEL find_lowest_passes(__global const T *restrict image,
                          __global const ushort *restrict distances,
                          __global const uint *restrict links, __global const uint *restrict groups,
                          int count, int2 steps, __global uchar *restrict sides,
                          __global int *bounds, __global uint *passes)
{
#if !IS_CPU
    // The work-group's own bounds, or all voxels around a large group would queue for one address.
    __local uint owners[SLOTS];
    __local int near_bounds[SLOTS];
    for (int slot = local_index(); slot < SLOTS; slot += GROUP)
        owners[slot] = 0, near_bounds[slot] = INT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    for (int k = 0; k < EACH; k++) {
        const int voxel = voxel_index(k);
        const uint were_open = voxel < count ? sides[voxel] : 0;
        if (!were_open) continue;
        const uint group = group_of(links[voxel], groups);
        uint open = 0;
        if (tag_of(group) == BASIN) {
#pragma unroll
            for (int side = 0; side < 6; side++) {
                const int other = were_open >> side & 1 ? voxel + step_to(side, steps) : voxel;
                open |= (group_of(links[other], groups) != group) << side;
            }
        }
        if (open != were_open) sides[voxel] = open;
        if (!open) continue;

        // Of one voxel's passes, the lowest is the one to its lowest neighbour.
        const int first = 31 - clz(open & -open);
        Height least = height_of(image[voxel + step_to(first, steps)]);
        uint ties = 0;
#pragma unroll
        for (int side = 0; side < 6; side++) {
            if (!(open >> side & 1)) continue;
            const Height height = height_of(image[voxel + step_to(side, steps)]);
            if (height < least) least = height, ties = 0;
            ties |= (height == least) << side;
        }
        const int basin = index_of(group);
        const int bound = convert_int_sat(max(least, height_of(image[voxel])));
#if !IS_CPU
        const uint owner = atomic_cmpxchg(owners + basin % SLOTS, 0, group);
        if ((!owner || owner == group) && atomic_min(near_bounds + basin % SLOTS, bound) < bound)
            continue;
#endif
        if (atomic_min(bounds + basin, bound) < bound) continue;

        int best = 31 - clz(ties);
        while (ties ^= 1u << (31 - clz(ties))) {
            const int side = 31 - clz(ties);
            if (distances[voxel + step_to(side, steps)] <= distances[voxel + step_to(best, steps)])
                best = side;
        }
        const uint pass = pass_at(voxel, best, steps);
        uint held = NO_PASS, seen;
        while ((seen = atomic_cmpxchg(passes + basin, held, pass)) != held &&
               is_lower(pass, seen, image, distances, steps))
            held = seen;
    }
}
