// The rim of each object, or the band around it. T is the unsigned type of the pixels' width.
#include "common.h"
#include "pack.h"

// Keeps the ids that have another value across a face. `shape` is one frame's (z, y, x).
// A pack for each work-item.
KERNEL keep_outlines(__global const T *restrict labels, int count, int4 shape,
                     __global uint4 *restrict target)
{
    if (item_index() >= divide_up(count, PACK_LENGTH)) return;
    Pack pack = read_pack(labels, item_index());
    const bool has_objects = pack.bits.x | pack.bits.y | pack.bits.z | pack.bits.w;
    const int item = item_index(), first = item * PACK_LENGTH, width = shape.s2,
              plane = shape.s1 * width;
    // At the image's edge a voxel is compared with itself.
    if (has_objects && width % PACK_LENGTH == 0) {  // then its neighbours are whole packs
        const int across = width / PACK_LENGTH, deep = plane / PACK_LENGTH;
        const uint row = (uint)item / across, layer = row / shape.s1;
        const int x = item - row * across, y = row - layer * shape.s1, z = layer % shape.s0;
        __global const PackVector *packs = (__global const PackVector *)labels + item;
        const PackVector ids = pack.vector;
        Pack before, after;
#pragma unroll
        for (int k = 1; k < PACK_LENGTH; k++)
            before.values[k] = pack.values[k - 1], after.values[k - 1] = pack.values[k];
        before.values[0] = labels[first - (x > 0)];
        after.values[PACK_LENGTH - 1] = labels[first + PACK_LENGTH - (x == across - 1)];
        const PackVector differs =
            (before.vector ^ ids) | (after.vector ^ ids) |
            (packs[y > 0 ? -across : 0] ^ ids) | (packs[y < shape.s1 - 1 ? across : 0] ^ ids) |
            (packs[z > 0 ? -deep : 0] ^ ids) | (packs[z < shape.s0 - 1 ? deep : 0] ^ ids);
        pack.vector = differs != (PackVector)0 ? ids : (PackVector)0;
    } else if (has_objects) {
        int x = first % width, y = first / width % shape.s1, z = first / plane % shape.s0;
#pragma unroll
        for (int k = 0; k < PACK_LENGTH; k++) {
            const T id = pack.values[k];
            const int at = first + k;
            if (id && at < count) {
                const T differs = (labels[x > 0 ? at - 1 : at] ^ id) |
                                  (labels[x < width - 1 ? at + 1 : at] ^ id) |
                                  (labels[y > 0 ? at - width : at] ^ id) |
                                  (labels[y < shape.s1 - 1 ? at + width : at] ^ id) |
                                  (labels[z > 0 ? at - plane : at] ^ id) |
                                  (labels[z < shape.s0 - 1 ? at + plane : at] ^ id);
                pack.values[k] = differs ? id : 0;
            }
            if (++x == width) x = 0, y++;
            if (y == shape.s1) y = 0, z++;
            if (z == shape.s0) z = 0;
        }
    }
    target[item_index()] = pack.bits;
}

// Clears `labels` wherever `inner` is nonzero. A pack for each work-item.
KERNEL clear_inner(__global uint4 *restrict labels, __global const uint4 *restrict inner, int count,
                   T significant)
{
    if (item_index() >= divide_up(count, PACK_LENGTH)) return;
    Pack pack = {labels[item_index()]};
    const Pack covered = {inner[item_index()]};
#pragma unroll
    for (int k = 0; k < PACK_LENGTH; k++)
        if (covered.values[k] & significant) pack.values[k] = 0;
    labels[item_index()] = pack.bits;
}
