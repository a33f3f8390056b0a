// From labels to values and back. T and V are the unsigned types of the ids' and values' widths.
#include "common.h"

typedef PASTE(T, LANES) Ids;
typedef PASTE(V, LANES) Values;

// The value that `id` has among a frame's `length` ids, which are sorted.
INLINE V value_of(T id, __global const T *ids, __global const V *values, int length, V missing)
{
    if (!length || id < ids[0]) return missing;
    // Ids are distinct, so it lies no further than this; and just there if none is left out.
    int at = min((ulong)(id - ids[0]), (ulong)(length - 1));
    if (ids[at] != id) {
        int left = at;
        for (at = 0; left > 1; left -= left / 2)
            if (ids[at + left / 2] <= id) at += left / 2;
    }
    return ids[at] == id ? values[at] : missing;
}

// Paints each object with its value, and the background with 0. Frame f has the ids and values
// from starts[f] to starts[f + 1]. Where `starts` is null, one frame has all the `objects`, and
// where `ids` is, each frame's are 1, 2, 3 ... LANES pixels for each work-item.
KERNEL paint_values(__global const Ids *restrict labels, int count, int frame_size,
                    T significant, __global const int *restrict starts, int objects,
                    __global const T *restrict ids, __global const V *restrict values, V missing,
                    __global Values *restrict target)
{
    const int item = item_index(), first = item * LANES;
    if (item >= divide_up(count, LANES)) return;
    union {
        Ids all;
        T each[LANES];
    } pixels = {labels[item]};
    union {
        Values all;
        V each[LANES];
    } painted = {0};
    T seen = 0, any = 0;
#pragma unroll
    for (int k = 0; k < LANES; k++) any |= pixels.each[k];
    if (!any) {  // most of an image is background
        target[item] = painted.all;
        return;
    }
    V answer = 0;
    int frame_end = 0;
#pragma unroll
    for (int k = 0; k < LANES; k++) {
        const T id = pixels.each[k];
        if (!(id & significant) || first + k >= count) continue;
        if (id != seen || first + k >= frame_end) {
            const int frame = starts ? (first + k) / frame_size : 0;
            const int start = starts ? starts[frame] : 0;
            const int length = starts ? starts[frame + 1] - start : objects;
            if (ids) answer = value_of(id, ids + start, values + start, length, missing);
            else answer = (ulong)id <= (ulong)length ? values[start + (int)id - 1] : missing;
            seen = id, frame_end = (frame + 1) * frame_size;
        }
        painted.each[k] = answer;
    }
    target[item] = painted.all;
}

KERNEL labels_at(__global const T *restrict labels, __global const int *restrict pixels, int count,
                 __global T *restrict target)
{
    if (item_index() >= count) return;
    const int pixel = pixels[item_index()];
    target[item_index()] = pixel < 0 ? 0 : labels[pixel];
}
