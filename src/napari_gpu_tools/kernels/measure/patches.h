// For kernels that gather something about each object. `rows` is an image of each pixel's row in a
// table of objects, counted from 1, with 0 for the background.
//
// A work-item takes a patch of 128 pixels, gathers in registers, and touches an object's row only
// when it meets another object. The frames of a run are stacked along z, and `shape` is
// (all planes, y, x, planes of one frame). Patches cover the box from `start` to `stop`.
#ifndef PATCHES_H
#define PATCHES_H

#define PATCH_WIDTH (IS_CPU ? 16 : 4)  // as in ops/measure/_object_rows.py
#define PATCH_HEIGHT (128 / PATCH_WIDTH)

typedef struct {
    int z, y, x, height, width;  // the height is 0 beyond the box
} Patch;

INLINE Patch patch_of(int item, int4 start, int4 stop)
{
    const int across = divide_up(stop.s2 - start.s2, PATCH_WIDTH);
    const int down = divide_up(stop.s1 - start.s1, PATCH_HEIGHT);
    Patch patch;
    patch.z = start.s0 + item / across / down;
    patch.y = start.s1 + item / across % down * PATCH_HEIGHT;
    patch.x = start.s2 + item % across * PATCH_WIDTH;
    patch.height = patch.z < stop.s0 ? min(PATCH_HEIGHT, stop.s1 - patch.y) : 0;
    patch.width = min(PATCH_WIDTH, stop.s2 - patch.x);
    return patch;
}

INLINE bool may_have_objects(__global const int *line, int width)
{
    if (width < PATCH_WIDTH) return true;
    int any = 0;
#pragma unroll
    for (int x = 0; x < PATCH_WIDTH; x++) any |= line[x];
    return any;
}

// Visits the patch's pixels that lie in objects. Each is at (patch.z, y, x), or `at`, and in `row`.
#define FOR_EACH_OBJECT_PIXEL(patch, rows, shape)                                              \
    for (int y = patch.y; y < patch.y + patch.height; y++)                                     \
        if (may_have_objects(rows + (patch.z * shape.s1 + y) * shape.s2 + patch.x, patch.width)) \
            for (int x = patch.x, at = (patch.z * shape.s1 + y) * shape.s2 + x, row;           \
                 x < patch.x + patch.width; x++, at++)                                         \
                if ((row = rows[at]))

#endif
