// The seeded watershed's kernels that compare pixels, of type T. basins.cl has the rest.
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
    uint link = 0;
    if (voxel < count && (!mask || mask[voxel])) {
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
        link = markers[voxel] ? MARKER | voxel : lowest != voxel ? POINTER | lowest : BASIN;
    }

    // A noisy image has millions of basins, so each work-group asks for its numbers at once.
    __local int found, first;
    if (local_index() == 0) found = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int rank = link == BASIN ? atomic_inc(&found) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (local_index() == 0 && found) first = atomic_add(basin_count, found);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (voxel < count) links[voxel] = link == BASIN ? BASIN | (first + rank) : link;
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

// A voxel's lowest passes out of its group: to its lowest neighbours outside, which may be several.
typedef struct {
    int basin, bound;  // `bound` is the passes' height, as far as an int can hold it
    uint sides;
} Exit;

// Sides that no longer lead out of a group without a marker are closed, so that later rounds skip
// them. The exit has no sides if none is left.
INLINE void find_exit(Exit *exit, int voxel, uint were_open, __global const T *image,
                      __global const uint *links, __global const uint *groups, int2 steps,
                      __global uchar *sides)
{
    // No load waits for a branch, so that they are all in flight together.
    uint beyond[6];
    Height heights[6];
    const uint link = links[voxel];
    const Height own = height_of(image[voxel]);
#pragma unroll
    for (int side = 0; side < 6; side++) {
        const int other = were_open >> side & 1 ? voxel + step_to(side, steps) : voxel;
        beyond[side] = links[other], heights[side] = height_of(image[other]);
    }
    const uint group = group_of(link, groups);
    uint open = 0, lowest = 0;
    Height least = own;
    if (tag_of(group) == BASIN) {
#pragma unroll
        for (int side = 0; side < 6; side++) beyond[side] = group_of(beyond[side], groups);
#pragma unroll
        for (int side = 0; side < 6; side++) {
            const uint leads_out = beyond[side] != group;
            const bool is_lowest = leads_out & (!open | (heights[side] < least));
            least = is_lowest ? heights[side] : least, lowest = is_lowest ? 0 : lowest;
            lowest |= (leads_out & (heights[side] == least)) << side, open |= leads_out << side;
        }
    }
    if (open != were_open) sides[voxel] = open;
    exit->basin = index_of(group), exit->sides = lowest;
    exit->bound = convert_int_sat(max(least, own));
}

INLINE uint lowest_pass(int voxel, uint sides, __global const ushort *distances, int2 steps)
{
    int best = lowest_bit(sides);
    while (sides &= sides - 1) {
        const int side = lowest_bit(sides);
        if (distances[voxel + step_to(side, steps)] < distances[voxel + step_to(best, steps)])
            best = side;
    }
    return pass_at(voxel, best, steps);
}

// Puts a pass at `place`, unless a lower one is there.
#define OFFER(place, offered)                                                      \
    {                                                                              \
        const uint pass = offered;                                                 \
        uint held = NO_PASS, seen;                                                 \
        while ((seen = atomic_cmpxchg(place, held, pass)) != held &&               \
               is_lower(pass, seen, image, distances, steps))                      \
            held = seen;                                                           \
    }
// `bounds` holds the least height seen for each group, so that few voxels contend for `passes`.
#define OFFER_TO_GROUP(basin, bound, offered) \
    if (atomic_min(bounds + basin, bound) >= bound) OFFER(passes + basin, offered)

#define SLOTS (2 * GROUP)
#define FEW_OFFERS 8  // for a group; further ones, as along a level wall, compete in local memory
#define AT_ONCE 4  // voxels of each work-item between two barriers

// Finds the lowest pass out of each group that has no marker yet.
KERNEL find_lowest_passes(__global const T *restrict image,
                          __global const ushort *restrict distances,
                          __global const uint *restrict links, __global const uint *restrict groups,
                          int count, int2 steps, __global uchar *restrict sides,
                          __global int *bounds, __global uint *passes)
{
    Exit exit;
#if IS_CPU
    for (int voxel = voxel_index(0); voxel < min(voxel_index(EACH), count); voxel++) {
        if (!sides[voxel]) continue;
        find_exit(&exit, voxel, sides[voxel], image, links, groups, steps, sides);
        if (!exit.sides) continue;
        OFFER_TO_GROUP(exit.basin, exit.bound, lowest_pass(voxel, exit.sides, distances, steps))
    }
#else
    // A work-group keeps bounds of its own for the groups that get a slot, or all voxels around a
    // large group would wait for one address. The few exits within them are queued, and then
    // offered side by side.
    __local int owners[SLOTS], near_bounds[SLOTS], lengths[EACH / AT_ONCE];
    __local uint near_passes[SLOTS], offers[SLOTS];
    __local int4 queue[AT_ONCE * GROUP];
    for (int slot = local_index(); slot < SLOTS; slot += GROUP) {
        owners[slot] = -1, near_bounds[slot] = INT_MAX, near_passes[slot] = NO_PASS;
        offers[slot] = 0;
    }
    for (int turn = local_index(); turn < EACH / AT_ONCE; turn += GROUP) lengths[turn] = 0;
    for (int turn = 0; turn < EACH / AT_ONCE; turn++) {
        uint open = 0;  // a byte for each voxel
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            const int voxel = voxel_index(turn * AT_ONCE + k);
            open |= (voxel < count ? sides[voxel] : 0) << 8 * k;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int voxel = voxel_index(turn * AT_ONCE); open; open >>= 8, voxel += GROUP) {
            if (!(open & 0xff)) continue;
            find_exit(&exit, voxel, open & 0xff, image, links, groups, steps, sides);
            if (!exit.sides) continue;
            const int slot = exit.basin % SLOTS;
            const int owner = atomic_cmpxchg(owners + slot, -1, exit.basin);
            const bool has_slot = owner < 0 || owner == exit.basin;
            if (has_slot && atomic_min(near_bounds + slot, exit.bound) < exit.bound) continue;
            queue[atomic_inc(lengths + turn)] = (int4)(voxel, exit.basin, exit.bound, exit.sides);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int at = local_index(); at < lengths[turn]; at += GROUP) {
            const int4 queued = queue[at];
            const int basin = queued.s1, bound = queued.s2, slot = basin % SLOTS;
#define QUEUED_PASS lowest_pass(queued.s0, queued.s3, distances, steps)
            if (owners[slot] == basin && near_bounds[slot] != bound) continue;
            if (owners[slot] != basin || atomic_inc(offers + slot) < FEW_OFFERS) {
                OFFER_TO_GROUP(basin, bound, QUEUED_PASS)
            } else {
                OFFER(near_passes + slot, QUEUED_PASS)
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int slot = local_index(); slot < SLOTS; slot += GROUP) {
        if (near_passes[slot] == NO_PASS) continue;
        OFFER_TO_GROUP(owners[slot], near_bounds[slot], near_passes[slot])
    }
#endif
}
