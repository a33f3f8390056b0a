// The exact Euclidean distance to the nearest site, one axis at a time.
//
// A cost is a squared distance in whole units, so comparisons are exact. Along the first axis the
// sites are bits, and each word knows the nearest site on either side of it. Along the others, each
// voxel wants the place j with the least cost[j] + weight * (j - voxel)^2, the first on a tie. That
// place never moves back as the voxel moves on. So every 8^k-th voxel is solved first, as an
// anchor, and the voxels between two anchors search only between their answers: outwards, skipping
// blocks that cannot win, until the step alone costs more than the best.
//
// An input is (outer, length, inner), and an output (outer, count, inner) from `offset` on.
// T is the unsigned type of the pixels' width, and COST is uint or ulong.
#include "common.h"
#include "bits.h"
#include "measure/costs.h"

// As in ops/measure/_nearest.py.
#define FAN 8
#define BLOCK 16
#define ROWS_PER_ITEM 8

#define NO_SITE -1

// Whichever are given: the cost, the distance, and the pixel at the best place.
#define STORE_RESULTS(item, cost, voxel)                          \
    if (new_costs) new_costs[item] = cost;                        \
    if (distances) distances[item] = distance_of(cost, unit);     \
    if (nearest) nearest[item] = cost == FAR ? 0 : pixels[voxel]

// The first axis, whose outer is the frames. `significant` hides a float's sign bit.
KERNEL pack_sites(__global const T *restrict pixels, T significant, int sites_are_zero, int4 shape,
                  __global uint *restrict words)
{
    const int length = shape.s1, inner = shape.s2, count = divide_up(length, 32);
    const int item = item_index(), row = item / inner, across = item - row * inner;
    if (row >= shape.s0 * count) return;
    const int outer = shape.s0 > 1 ? row / count : 0, word = row - outer * count;
    pixels += outer * length * inner;
    const int first = word * 32, last = min(length - 1 - first, 31);
    uint set = 0;
#pragma unroll
    for (int bit = 0; bit < 32; bit++)
        set |= (uint)!!(pixels[(first + min(bit, last)) * inner + across] & significant) << bit;
    words[item] = (sites_are_zero ? ~set : set) & ~0u >> (31 - last);
}

// For each word, the last site before it; in the second half of a frame's `beyond`, the first after
// it. `shape` is that of the words.
KERNEL find_sites_beyond(__global const uint *restrict words, int4 shape,
                         __global int *restrict beyond)
{
    const int count = shape.s1, inner = shape.s2, row = item_index() / inner;
    if (row >= 2 * shape.s0) return;
    const int is_back = row % 2, across = item_index() - row * inner;
    words += row / 2 * count * inner;
    beyond += row / 2 * 2 * count * inner;
    int site = NO_SITE;
    for (int done = 0; done < count; done += 8) {
        uint sets[8];
#pragma unroll
        for (int k = 0; k < 8; k++) {
            const int step = min(done + k, count - 1);
            sets[k] = words[(is_back ? count - 1 - step : step) * inner + across];
        }
#pragma unroll
        for (int k = 0; k < 8; k++) {
            if (done + k >= count) continue;
            const int word = is_back ? count - 1 - done - k : done + k;
            beyond[(is_back * count + word) * inner + across] = site;
            if (sets[k]) site = word * 32 + (is_back ? lowest_bit(sets[k]) : 31 - clz(sets[k]));
        }
    }
}

KERNEL find_first_nearest(__global const uint *restrict words, __global const int *restrict beyond,
                          int4 shape, int offset, int count, COST weight, COST limit,
                          __global COST *restrict new_costs, __global float *restrict distances,
                          float unit, __global const T *restrict pixels,
                          __global T *restrict nearest)
{
    const int length = shape.s1, inner = shape.s2, rows = divide_up(count, ROWS_PER_ITEM);
    const int any_row = item_index() / inner, across = item_index() - any_row * inner;
    if (any_row >= shape.s0 * rows) return;
    const int outer = shape.s0 > 1 ? any_row / rows : 0, row = any_row - outer * rows;
    words += outer * divide_up(length, 32) * inner;
    if (beyond) beyond += outer * 2 * divide_up(length, 32) * inner;
    int word = -1, before = 0, after = 0;
    uint set = 0;
    for (int index = row * ROWS_PER_ITEM; index < min((row + 1) * ROWS_PER_ITEM, count); index++) {
        const int at = index + offset, inside = clamp(at, 0, length - 1), bit = inside & 31;
        if (word != inside >> 5) {
            word = inside >> 5;
            set = words[word * inner + across];
            before = beyond ? beyond[word * inner + across] : NO_SITE;
            after = beyond ? beyond[(divide_up(length, 32) + word) * inner + across] : NO_SITE;
        }
        const uint below = set << (31 - bit), above = set >> bit;
        const int low = below ? inside - (int)clz(below) : before;
        const int high = above ? inside + lowest_bit(above) : after;
        const int place = high == NO_SITE || (low != NO_SITE && at - low <= high - at) ? low : high;
        const COST apart = abs(at - place), step = weight * apart * apart;
        const COST cost = place != NO_SITE && step < limit ? step : FAR;
        const int item = (outer * count + index) * inner + across;
        STORE_RESULTS(item, cost, (outer * length + place) * inner + across);
    }
}

// The other axes.
KERNEL find_block_minima(__global const COST *restrict costs, int4 shape,
                         __global COST *restrict minima)
{
    const uint item = item_index(), inner = shape.s2, blocks = divide_up(shape.s1, BLOCK);
    const uint row = item / inner, outer = row / blocks;
    if (outer >= shape.s0) return;
    const int first = (row - outer * blocks) * BLOCK;
    costs += outer * shape.s1 * inner + item - row * inner;
    COST least = FAR;
#pragma unroll
    for (int k = 0; k < BLOCK; k++) least = min(least, costs[min(first + k, shape.s1 - 1) * inner]);
    minima[item] = least;
}

// One voxel's search along its line. Lines whose reach is short have no minima.
typedef struct {
    __global const COST *costs, *minima;
    int length, step, at, place;
    COST weight, best;
} Search;

INLINE COST step_cost(const Search *search, int place)
{
    const COST apart = abs(place - search->at);
    return search->weight * apart * apart;
}

INLINE void try_four(Search *search, int a, int b, int c, int d)
{
    const int places[4] = {a, b, c, d};
    COST costs[4];
#pragma unroll
    for (int k = 0; k < 4; k++) costs[k] = search->costs[places[k] * search->step];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        const COST cost = costs[k] + step_cost(search, places[k]);
        if (cost < search->best + (places[k] < search->place))
            search->best = cost, search->place = places[k];
    }
}

INLINE void try_blocks(Search *search, int first, int last, int way)
{
    for (int block = first; (last - block) * way >= 0; block += way) {
        const int start = block * BLOCK, end = min(start + BLOCK, search->length) - 1;
        const COST step = step_cost(search, clamp(search->at, start, end));
        if (step > search->best) return;
        if (search->minima[block * search->step] + step > search->best) continue;
        for (int k = start; k <= end; k += 4)
            try_four(search, k, min(k + 1, end), min(k + 2, end), min(k + 3, end));
    }
}

// The cost of output voxel `index`, given anchors that are `span` apart, or none if that is 0.
// It is FAR unless under the limit that the search began with.
INLINE COST solve(Search *search, int index, int count, __global const int *anchors, int span)
{
    int low = 0, high = search->length - 1;
    if (span) {
        const int before = index & -span;
        low = anchors[before / FAN * search->step];
        if (count - before > span) high = anchors[(before + span) / FAN * search->step];
        if (low == NO_SITE) return FAR;
    }
    const int centre = clamp(search->at, low, high), last = max(centre - low, high - centre);
    COST apart = abs(centre - search->at);
    for (int k = 0; k <= last; k += 2, apart += 2) {
        if (search->weight * apart * apart > search->best) break;
        if (k == FAN + 2 && search->minima) {
            try_four(search, low, low, high, high);  // most often the best, so blocks are skipped
            try_blocks(search, centre / BLOCK, low / BLOCK, -1);
            try_blocks(search, centre / BLOCK + 1, high / BLOCK, 1);
            break;
        }
        try_four(search, max(centre - k, low), min(centre + k, high), max(centre - k - 1, low),
                 min(centre + k + 1, high));
    }
    return search->place == NO_SITE ? FAR : search->best;
}

// This solves the multiples of `stride` that are not yet anchors.
KERNEL find_anchors(__global const COST *restrict costs, __global const COST *restrict minima,
                    int4 shape, int offset, int count, COST weight, COST limit,
                    __global int *anchors, int span, int stride)
{
    const uint item = item_index(), inner = shape.s2, each = divide_up(count, stride);
    const int row = item / inner, across = item - row * inner, outer = (uint)row / each;
    const int index = (row - outer * each) * stride;
    if (outer >= shape.s0 || (span && !(index & (span - 1)))) return;
    if (minima) minima += outer * divide_up(shape.s1, BLOCK) * inner + across;
    anchors += outer * divide_up(count, FAN) * inner + across;
    Search search = {costs + outer * shape.s1 * inner + across, minima, shape.s1, inner,
                     index + offset, NO_SITE, weight, limit};
    // With no site in reach of an anchor, no voxel on one side of it has a site on the other.
    if (solve(&search, index, count, anchors, span) == FAR && limit != FAR)
        search.place = clamp(search.at, 0, shape.s1 - 1);
    anchors[index / FAN * inner] = search.place;
}

KERNEL find_nearest(__global const COST *restrict costs, __global const COST *restrict minima,
                    int4 shape, int offset, int count, COST weight, COST limit,
                    __global const int *restrict anchors, int span,
                    __global COST *restrict new_costs, __global float *restrict distances,
                    float unit, __global const T *restrict pixels, __global T *restrict nearest)
{
    const uint item = item_index(), inner = shape.s2;
    const int row = item / inner, across = item - row * inner, outer = (uint)row / (uint)count;
    const int index = row - outer * count, first = outer * shape.s1 * inner + across;
    if (outer >= shape.s0) return;
    int place = index + offset;
    COST cost = 0;
    if ((uint)place >= (uint)shape.s1 || costs[first + place * inner]) {
        if (minima) minima += outer * divide_up(shape.s1, BLOCK) * inner + across;
        if (span) anchors += outer * divide_up(count, FAN) * inner + across;
        Search search = {costs + first, minima, shape.s1, inner, place, NO_SITE, weight, limit};
        cost = solve(&search, index, count, anchors, span);
        place = search.place;
    }
    STORE_RESULTS(item, cost, first + place * inner);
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
