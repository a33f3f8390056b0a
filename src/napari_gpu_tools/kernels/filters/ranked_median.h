// Medians of large boxes, at a cost that follows a face of the box and not its volume.
//
// The output is cut into patches. All pixels that a patch's boxes touch, its region, are sorted
// once, each with its place. A work-item then walks along y with a pivot in that list, and the
// count of its box's pixels before the pivot. A step updates the count from two faces, and the
// pivot moves to the median, 16 entries at a time.
//
// A place holds z, y and x in bit fields at `shifts`, each with a spare bit above it, so that two
// subtractions compare all three. Lists are `length` long, a multiple of 16; the surplus entries
// have an x just past the region.

INLINE uint place_in_list(int3 at, int4 shifts)
{
    return (uint)at.s0 << shifts.s0 | (uint)at.s1 << shifts.s1 | at.s2;
}

INLINE int3 unravel(int index, int3 shape)
{
    const int row = index / shape.s2, plane = row / shape.s1;
    return (int3)(plane, row - plane * shape.s1, index - row * shape.s2);
}

INLINE int3 corner_of_patch(int number, int4 shape, int4 patch)
{
    return unravel(number, (shape.s012 + patch.s012 - 1) / patch.s012) * patch.s012;
}

// Starts each list as sorted runs of 8. The first `total` entries of a batch of lists are made.
KERNEL list_regions(__global const T *restrict padded_keys, __global T *restrict keys,
                    __global uint *restrict places, int total, int length, int4 region,
                    int4 shifts, int4 padded, int4 shape, int4 patch, int first_patch)
{
    const int first = 8 * item_index(), list = first / length;
    if (first >= total) return;
    const int3 corner = corner_of_patch(first_patch + list, shape, patch);
    int3 at = unravel(first - list * length, region.s012);
    T own_keys[8];
    uint own_places[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const int3 from = min(corner + at, padded.s012 - 1);
        own_keys[i] = padded_keys[((long)from.s0 * padded.s1 + from.s1) * padded.s2 + from.s2];
        own_places[i] = at.s0 < region.s0 ? place_in_list(at, shifts) : region.s2;
        if (++at.s2 == region.s2) at.s2 = 0, at.s1++;
        if (at.s1 == region.s1) at.s1 = 0, at.s0++;
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        int rank = first;
#pragma unroll
        for (int j = 0; j < 8; j++)
            rank += j < i ? own_keys[j] <= own_keys[i] : own_keys[j] < own_keys[i];
        keys[rank] = own_keys[i];
        places[rank] = own_places[i];
    }
}

// Merges sorted runs in twos. A work-item makes 16 entries, and bisects for where they start.
KERNEL merge_runs(__global const T *restrict keys, __global const uint *restrict places,
                  __global T *restrict merged_keys, __global uint *restrict merged_places,
                  int total, int length, int run)
{
    const int first = 16 * item_index();
    if (first >= total) return;
    const int list_start = first / length * length, done = (first - list_start) & (2 * run - 1);
    const int start = first - done, a_end = min(start + run, list_start + length);
    const int b_end = min(start + 2 * run, list_start + length);
    int a = start + max(done - (b_end - a_end), 0), high = min(first, a_end);
    while (a < high) {
        const int middle = a + (high - a) / 2;
        const bool is_taken = keys[middle] <= keys[a_end + first - middle - 1];
        a = is_taken ? middle + 1 : a;
        high = is_taken ? high : middle;
    }
    int b = a_end + first - a;
    T a_key = keys[min(a, total - 1)], b_key = keys[min(b, total - 1)], taken_keys[16];
    uint taken_places[16];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const bool takes_a = (b >= b_end) | ((a < a_end) & (a_key <= b_key));
        const int taken = takes_a ? a : b;
        const T following = keys[min(taken + 1, total - 1)];
        taken_keys[i] = takes_a ? a_key : b_key;
        taken_places[i] = places[taken];
        a += takes_a, b += !takes_a;
        a_key = takes_a ? following : a_key;
        b_key = takes_a ? b_key : following;
    }
    ((__global PASTE(T, 16) *)merged_keys)[first / 16] = vload16(0, taken_keys);
    ((__global uint16 *)merged_places)[first / 16] = vload16(0, taken_places);
}

// For each pixel of a region, its position in the list.
KERNEL rank_pixels(__global const uint *restrict places, __global int *restrict ranks, int total,
                   int length, int4 region, int4 shifts)
{
    const int first = 16 * item_index(), list_start = first / length * length;
    if (first >= total) return;
    for (int i = first; i < first + 16; i++) {
        const uint place = places[i], z = place >> shifts.s0;
        const uint y = (place - (z << shifts.s0)) >> shifts.s1, x = place & ((1 << shifts.s1) - 1);
        if (x < region.s2) ranks[list_start + (z * region.s1 + y) * region.s2 + x] = i - list_start;
    }
}

// 1 for each place from `low` to `high`, where `high` has the spare bits set.
INLINE int16 in_box(uint16 places, uint low, uint high, uint spare)
{
    return -((((places | spare) - low) & (high - places) & spare) == spare);
}

INLINE int sum_of_16(int16 values)
{
    const int8 eight = values.lo + values.hi;
    const int4 four = eight.lo + eight.hi;
    return four.s0 + four.s1 + four.s2 + four.s3;
}

KERNEL median_by_ranks(__global const T *restrict keys, __global const uint16 *restrict places,
                       __global const int *restrict ranks, __global T *restrict target, int lists,
                       int length, int4 region, int4 shifts, int4 shape, int4 patch,
                       int first_patch, T flip)
{
    const int3 me = unravel(item_index(), (int3)(lists, patch.s0, patch.s2));  // list, z, x
    if (me.s0 >= lists) return;
    const int3 start = corner_of_patch(first_patch + me.s0, shape, patch) + (int3)(me.s1, 0, me.s2);
    if (any(start >= shape.s012)) return;
    const int3 taps = region.s012 - patch.s012 + 1;
    const int middle = taps.s0 * taps.s1 * taps.s2 / 2, area = region.s1 * region.s2;
    const uint spare = 1u << 31 | 1u << (shifts.s0 - 1) | 1u << (shifts.s1 - 1);
    keys += me.s0 * length;
    places += me.s0 * (length / 16);
    ranks += me.s0 * length + me.s1 * area + me.s2;
    target += (start.s0 * shape.s1 + start.s1) * shape.s2 + start.s2;

    int pivot = 0, below = 0;
    for (int y = 0; y < min(patch.s1, shape.s1 - start.s1); y++) {
        for (int z = 0; z < (y ? taps.s0 : 0); z++) {
            __global const int *leaving = ranks + z * area + (y - 1) * region.s2;
            __global const int *entering = leaving + taps.s1 * region.s2;
            for (int x = 0; x < taps.s2; x++)
                below += (entering[x] < 16 * pivot) - (leaving[x] < 16 * pivot);
        }
        const uint low = place_in_list((int3)(me.s1, y, me.s2), shifts);
        const uint high = (low + place_in_list(taps - 1, shifts)) | spare;
        int16 inside;
        for (bool is_found = false; !is_found;) {
            const bool goes_back = below > middle;
            pivot -= goes_back;
            inside = in_box(places[pivot], low, high, spare);
            const int count = sum_of_16(inside);
            if (goes_back) below -= count;
            else if (below + count <= middle) below += count, pivot++;
            else is_found = true;
        }
        int flags[16], passed = 0, seen = below;
        vstore16(inside, 0, flags);
#pragma unroll
        for (int i = 0; i < 16; i++) seen += flags[i], passed += seen <= middle;
        const T key = keys[16 * pivot + passed];
        target[y * shape.s2] = FROM_KEY(key, flip);
    }
}
