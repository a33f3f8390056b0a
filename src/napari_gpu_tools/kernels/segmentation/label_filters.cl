// Keeping some objects and clearing others. T is the unsigned type of the pixels' width.
#include "common.h"
#include "bits.h"
#include "pack.h"

// Clears the ids in `dropped`, which is sorted. A pack for each work-item.
KERNEL drop_ids(__global const uint4 *restrict labels, int count,
                __global const T *restrict dropped, int length, __global uint4 *restrict target)
{
    if (item_index() >= divide_up(count, PACK_LENGTH)) return;
    Pack pack = {labels[item_index()]};
    T seen = 0, answer = 0;
#pragma unroll
    for (int k = 0; k < PACK_LENGTH; k++) {
        const T id = pack.values[k];
        if (!id || !length) continue;
        if (id != seen) {
            int at = 0;
            for (int left = length; left > 1; left -= left / 2)
                if (dropped[at + left / 2] <= id) at += left / 2;
            seen = id, answer = dropped[at] == id ? 0 : id;
        }
        pack.values[k] = answer;
    }
    target[item_index()] = pack.bits;
}

KERNEL find_zeros(__global const uint4 *restrict pixels, int count, T significant,
                  __global uchar *restrict mask)
{
    if (item_index() >= divide_up(count, PACK_LENGTH)) return;
    const Pack pack = {pixels[item_index()]};
    union {
        uchar values[PACK_LENGTH];
        PASTE(uchar, LANES) all;
    } zeros;
#pragma unroll
    for (int k = 0; k < PACK_LENGTH; k++) zeros.values[k] = !(pack.values[k] & significant);
    ((__global PASTE(uchar, LANES) *)mask)[item_index()] = zeros.all;
}

// Sets the bit of each component in layer `at` of an (outer, length, inner) array.
KERNEL mark_layer(__global const int *restrict components, int4 shape, int at, __global uint *marks)
{
    const int item = item_index(), outer = item / shape.s2, across = item % shape.s2;
    if (outer >= shape.s0) return;
    const int voxel = (outer * shape.s1 + at) * shape.s2 + across, id = components[voxel];
    // The voxel before it in the layer speaks for both, which keeps a queue off the outside's bit.
    const int before = across ? voxel - 1 : outer ? voxel - shape.s1 * shape.s2 : -1;
    if (id && (before < 0 || components[before] != id)) atomic_or(marks + id / 32, 1u << id % 32);
}

// Four voxels for each work-item.
KERNEL find_unmarked(__global const int4 *restrict components, int count,
                     __global const uint *restrict marks, __global uchar4 *restrict mask)
{
    if (item_index() >= divide_up(count, 4)) return;
    const int4 ids = components[item_index()];
    mask[item_index()] = (uchar4)(!has_bit(marks, ids.x), !has_bit(marks, ids.y),
                                  !has_bit(marks, ids.z), !has_bit(marks, ids.w));
}
