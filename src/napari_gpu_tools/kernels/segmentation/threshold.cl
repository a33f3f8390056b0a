// The mask `source > level`, as bytes and as bits. A work-item takes 16 values, which the pool's
// rounded buffer sizes allow at the end too.
#include "common.h"
#include "bits.h"

typedef PASTE(T, 16) Values;

// `levels` has one for each frame; without it, `level` serves for all frames. `all` is for a level
// below the lowest value of T.
KERNEL above(__global const T *restrict source, int count, T level, int all,
             __global const T *restrict levels, int frame_size, __global uint4 *restrict mask,
             __global ushort *restrict bits)
{
    const int at = item_index(), first = 16 * at;
    if (first >= count) return;
    const int frame = frame_size < count ? first / frame_size : 0;
    Values limits = levels ? levels[frame] : level;
    if (levels && min(first + 16, count) > (frame + 1) * frame_size) {
        T each[16];
#pragma unroll
        for (int k = 0; k < 16; k++) each[k] = levels[min(first + k, count - 1) / frame_size];
        limits = vload16(0, each);
    }
    const uint4 is_above = as_uint4(convert_char16(((__global const Values *)source)[at] > limits));
    const uint4 bytes = (is_above | (uint)-all) & 0x01010101u;
    mask[at] = bytes;
    bits[at] = bits_of_bytes(bytes);
}
