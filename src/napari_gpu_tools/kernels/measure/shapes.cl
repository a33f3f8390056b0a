// What the shapes of objects are worked out from. All of it is whole numbers that add up across
// tiles. `corner` is where the tile begins in its frame.
#include "common.h"
#include "measure/patches.h"
#include "measure/wide_sums.h"

// The row at a step from a pixel, which is 0 outside its frame. `z` counts from the frame's start.
INLINE int row_beside(__global const int *pixel, int4 shape, int z, int y, int x, int dz, int dy,
                      int dx)
{
    const bool is_inside = (uint)(z + dz) < (uint)shape.s3 && (uint)(y + dy) < (uint)shape.s1 &&
                           (uint)(x + dx) < (uint)shape.s2;
    return is_inside ? pixel[(dz * shape.s1 + dy) * shape.s2 + dx] : 0;
}

#define BESIDE(dz, dy, dx) row_beside(rows + at, shape, z, y, x, dz, dy, dx)

// The statements between these two run for each pixel and add to `tally`, which ends up in each
// object's `sums`.
#define BEGIN_SUMS(COUNT)                                                             \
    const Patch patch = patch_of(item_index(), start, stop);                          \
    const int z = patch.z % shape.s3;                                                 \
    int tally[COUNT] = {0};                                                           \
    int held = 0;                                                                     \
    FOR_EACH_OBJECT_PIXEL(patch, rows, shape) {                                       \
        if (row != held) HAND_IN(COUNT)                                               \
        held = row;
#define END_SUMS(COUNT) } HAND_IN(COUNT)

#define HAND_IN(COUNT)                                                                \
    if (held) {                                                                       \
        _Pragma("unroll") for (int k = 0; k < COUNT; k++) {                           \
            add_words(sums + 2 * ((long)(held - 1) * COUNT + k), 2, 0, tally[k]);     \
            tally[k] = 0;                                                             \
        }                                                                             \
    }

#define IS_ON_OUTLINE(dy, dx)                                                           \
    (BESIDE(0, dy, dx) == row && (BESIDE(0, dy - 1, dx) != row || BESIDE(0, dy + 1, dx) != row || \
                                  BESIDE(0, dy, dx - 1) != row || BESIDE(0, dy, dx + 1) != row))

// Benkrid and Crookes's count of the outline's pixels, by whether the outline runs straight through
// them, diagonally, or half of each.
KERNEL outline_steps(__global const int *restrict rows, int4 shape, int4 start, int4 stop,
                     __global uint *sums)
{
    BEGIN_SUMS(3)
        if (!IS_ON_OUTLINE(0, 0)) continue;
        const int sides =
            IS_ON_OUTLINE(-1, 0) + IS_ON_OUTLINE(1, 0) + IS_ON_OUTLINE(0, -1) + IS_ON_OUTLINE(0, 1);
        const int corners = IS_ON_OUTLINE(-1, -1) + IS_ON_OUTLINE(-1, 1) + IS_ON_OUTLINE(1, -1) +
                            IS_ON_OUTLINE(1, 1);
        tally[0] += (sides == 2 || sides == 3) && corners <= 2;
        tally[1] += (sides == 0 && corners == 2) || (sides == 1 && corners == 3);
        tally[2] += sides == 1 && (corners == 1 || corners == 2);
    END_SUMS(3)
}

#define LEAVES(dz, dy, dx) (BESIDE(dz, dy, dx) != row)

// How often the grid's lines leave the object. Directions that mirror each other share a count: 4
// stands for z, 2 for y and 1 for x, and the count's place is their sum less 1.
KERNEL surface_crossings(__global const int *restrict rows, int4 shape, int4 start, int4 stop,
                         __global uint *sums)
{
    BEGIN_SUMS(7)
        tally[0] += LEAVES(0, 0, 1);
        tally[1] += LEAVES(0, 1, 0);
        tally[2] += LEAVES(0, 1, 1) + LEAVES(0, 1, -1);
        tally[3] += LEAVES(1, 0, 0);
        tally[4] += LEAVES(1, 0, 1) + LEAVES(1, 0, -1);
        tally[5] += LEAVES(1, 1, 0) + LEAVES(1, -1, 0);
        tally[6] += LEAVES(1, 1, 1) + LEAVES(1, 1, -1) + LEAVES(1, -1, 1) + LEAVES(1, -1, -1);
    END_SUMS(7)
}

// Whether the same two objects meet across the same face one step back, and are listed from there.
#define MET_AT(bz, by, bx) (BESIDE(bz, by, bx) == row && BESIDE(bz + dz, by + dy, bx + dx) == other)

// Lists the rows of objects that share a face, in any order and with some repeats. All pairs are
// counted, even if they do not fit.
KERNEL touching_pairs(__global const int *restrict rows, int4 shape, int4 start, int4 stop,
                      __global int2 *restrict pairs, int room, __global int *count)
{
    const Patch patch = patch_of(item_index(), start, stop);
    const int z = patch.z % shape.s3;
    int2 last = 0;
    FOR_EACH_OBJECT_PIXEL(patch, rows, shape) {
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            const int dz = axis == 0, dy = axis == 1, dx = axis == 2, other = BESIDE(dz, dy, dx);
            const int2 pair = (int2)(min(row, other), max(row, other));
            if (!other || other == row || (pair.s0 == last.s0 && pair.s1 == last.s1)) continue;
            if (MET_AT(-1, 0, 0) || MET_AT(0, -1, 0) || MET_AT(0, 0, -1)) continue;
            last = pair;
            const uint slot = atomic_inc(count);
            if (slot < room) pairs[slot] = pair;
        }
    }
}

// How far each line of an object reaches to either side: the greatest -x, and the greatest x. This
// is for `objects` rows from `first` on. Each has a box: (z, y, height, its first line in
// `reaches`).
KERNEL line_reaches(__global const int *restrict rows, int4 shape, int4 start, int4 stop,
                    int4 corner, __global const int4 *restrict boxes, int first, int objects,
                    __global int *reaches)
{
    const Patch patch = patch_of(item_index(), start, stop);
    FOR_EACH_OBJECT_PIXEL(patch, rows, shape) {
        const bool begins = x == start.s2 || rows[at - 1] != row;
        const bool ends = x == stop.s2 - 1 || rows[at + 1] != row;
        if (!(begins || ends) || (uint)(row - 1 - first) >= (uint)objects) continue;
        const int4 box = boxes[row - 1 - first];
        const int z = patch.z % shape.s3 + corner.s0;
        const int line = box.s3 + (z - box.s0) * box.s2 + y + corner.s1 - box.s1;
        if (begins) atomic_max(reaches + 2 * line, -(x + corner.s2));
        if (ends) atomic_max(reaches + 2 * line + 1, x + corner.s2);
    }
}
