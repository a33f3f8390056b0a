// The exact Euclidean distance to the nearest site, one axis at a time.
//
// A cost is a squared distance in whole units, so comparisons are exact. Along a line, each voxel
// wants the place j with the least cost[j] + weight * (j - voxel)^2, the first on a tie. That place
// never moves back as the voxel moves on. So every 8^k-th voxel is solved first, as an anchor, and
// the voxels between two anchors search only between their answers, outwards, until the step alone
// costs more than the best. The work is O(n log n) for any image, with a work-item for each voxel.
//
// T is the unsigned type of the pixels' width, and COST is uint or ulong.
#include "common.h"
#include "costs.h"

#define FAN 8
#define NO_SITE -1  // an anchor of a line that has none

// On the first axis there are no costs yet, and the pixels say where the sites are.
typedef struct {
    __global const T *pixels;
    __global const COST *costs;
    T significant;
    int sites_are_zero, step;
} Line;

INLINE COST cost_at(Line line, bool is_first, int place)
{
    if (!is_first) return line.costs[place * line.step];
    return !(line.pixels[place * line.step] & line.significant) == line.sites_are_zero ? 0 : FAR;
}

// The best place from `low` to `high`, and its cost; FAR if that is not under `limit`.
INLINE COST search(Line line, bool is_first, int at, int low, int high, COST weight, COST limit,
                   int *place)
{
    const int centre = clamp(at, low, high), below = centre - low, above = high - centre;
    COST best = limit, apart = abs(centre - at);
    int k = 0;
    // A clamped place is seen again at a higher cost, which does no harm.
    for (; k <= min(below, above) && weight * apart * apart <= best; k += 2, apart += 2) {
        const int4 places = clamp(centre + (int4)(-k, k, -k - 1, k + 1), (int4)low, (int4)high);
        const COST near = weight * apart * apart, next = weight * (apart + 1) * (apart + 1);
        const COST a = cost_at(line, is_first, places.x) + near;
        const COST b = cost_at(line, is_first, places.y) + near;
        const COST c = cost_at(line, is_first, places.z) + next;
        const COST d = cost_at(line, is_first, places.w) + next;
        if (a <= best) best = a, *place = places.x;
        if (b < best) best = b, *place = places.y;
        if (c <= best) best = c, *place = places.z;
        if (d < best) best = d, *place = places.w;
    }
    // The rest of the longer side. Going down, a tie wins.
    const int last = max(below, above), is_down = below > above, way = is_down ? -1 : 1;
    for (; k <= last && weight * apart * apart <= best; k += 4, apart += 4) {
        COST found[4];
#pragma unroll
        for (int j = 0; j < 4; j++)
            found[j] = cost_at(line, is_first, centre + way * min(k + j, last));
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const COST cost = found[j] + weight * (apart + j) * (apart + j);
            if (cost < best + is_down) best = cost, *place = centre + way * (k + j);
        }
    }
    return best < limit ? best : FAR;
}

// Solves voxel `index` of a line, given the anchors that are `span` apart.
INLINE COST solve(Line line, int length, int offset, int count, int index, COST weight, COST limit,
                  __global const int *anchors, int span, int *place)
{
    int low = 0, high = length - 1;
    if (span) {
        const int before = index & -span;
        low = anchors[before / FAN * line.step];
        if (low == NO_SITE) return FAR;
        if (count - before > span) high = anchors[(before + span) / FAN * line.step];
    }
    return line.costs ? search(line, false, index + offset, low, high, weight, limit, place)
                      : search(line, true, index + offset, low, high, weight, limit, place);
}

// The input is (outer, length, inner), and the output (outer, count, inner) from `offset` on.
// This solves the multiples of `stride` that are not yet anchors; `span` is 0 if there are none.
KERNEL find_anchors(__global const T *restrict pixels, T significant, int sites_are_zero,
                    __global const COST *restrict costs, int4 shape, int offset, int count,
                    COST weight, COST limit, __global int *anchors, int span, int stride)
{
    const uint item = item_index(), inner = shape.s2, each = divide_up(count, stride);
    const int row = item / inner, across = item - row * inner, outer = (uint)row / each;
    const int index = (row - outer * each) * stride, first = outer * shape.s1 * inner + across;
    if (outer >= shape.s0 || (span && !(index & (span - 1)))) return;
    const Line line = {costs ? 0 : pixels + first, costs ? costs + first : 0, significant,
                       sites_are_zero, inner};
    anchors += outer * divide_up(count, FAN) * inner + across;
    int place;
    const COST cost =
        solve(line, shape.s1, offset, count, index, weight, limit, anchors, span, &place);
    // With no site in reach of an anchor, no voxel on one side of it has a site on the other.
    if (cost == FAR) place = limit == FAR ? NO_SITE : clamp(index + offset, 0, shape.s1 - 1);
    anchors[index / FAN * inner] = place;
}

// Writes whichever are given: the costs, the distances, and the pixels of the best places.
KERNEL find_nearest(__global const T *restrict pixels, T significant, int sites_are_zero,
                    __global const COST *restrict costs, int4 shape, int offset, int count,
                    COST weight, COST limit, __global const int *restrict anchors, int span,
                    __global COST *restrict new_costs, __global float *restrict distances,
                    float unit, __global T *restrict nearest)
{
    const uint item = item_index(), inner = shape.s2;
    const int row = item / inner, across = item - row * inner, outer = (uint)row / (uint)count;
    const int index = row - outer * count, first = outer * shape.s1 * inner + across;
    if (outer >= shape.s0) return;
    const Line line = {costs ? 0 : pixels + first, costs ? costs + first : 0, significant,
                       sites_are_zero, inner};
    int place = index + offset;
    COST cost = 0;
    if ((uint)place >= (uint)shape.s1 || cost_at(line, !costs, place)) {
        if (span) anchors += outer * divide_up(count, FAN) * inner + across;
        cost = solve(line, shape.s1, offset, count, index, weight, limit, anchors, span, &place);
    }
    if (new_costs) new_costs[item] = cost;
    if (distances) distances[item] = distance_of(cost, unit);
    if (nearest) nearest[item] = cost == FAR ? 0 : pixels[first + place * inner];
}

// What follows joins the costs that sites in different tiles give.

KERNEL keep_least(__global COST *restrict costs, int4 shape, __global const COST *restrict part,
                  int4 start, int4 part_shape)
{
    const int item = item_index(), row = item / part_shape.s2, z = row / part_shape.s1;
    if (z >= part_shape.s0) return;
    const int y = row % part_shape.s1 + start.s1, x = item % part_shape.s2 + start.s2;
    __global COST *cost = costs + ((z + start.s0) * shape.s1 + y) * shape.s2 + x;
    *cost = min(*cost, part[item]);
}

// Each work-item's share is a run on a CPU, and strided elsewhere.
KERNEL find_greatest(__global const COST *restrict costs, int count, int items,
                     __global COST *restrict greatest)
{
    const int item = item_index(), each = divide_up(count, items);
    if (item >= items) return;
    COST found = 0;
    for (int k = 0; k < each; k++)
        found = max(found, costs[min(IS_CPU ? item * each + k : k * items + item, count - 1)]);
    greatest[item] = found;
}

KERNEL take_roots(__global const COST *restrict costs, int count, float unit,
                  __global float *restrict distances)
{
    if (item_index() < count) distances[item_index()] = distance_of(costs[item_index()], unit);
}
