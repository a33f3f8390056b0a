// The mask `source > level`, a pack for each work-item.
#include "common.h"
#include "pack.h"

#if T_BYTES == 1
typedef uint4 MaskBits;
#elif T_BYTES == 2
typedef uint2 MaskBits;
#elif T_BYTES == 4
typedef uint MaskBits;
#else
typedef ushort MaskBits;
#endif

// `levels` has one for each frame; without it, `level` serves for all frames. `all` is for a level
// below the lowest value of T.
KERNEL above(__global const T *restrict source, int count, T level, int all,
             __global const T *restrict levels, int frame_size,
             __global MaskBits *restrict mask)
{
    const int at = item_index();
    if (at >= divide_up(count, PACK_LENGTH)) return;
    const Pack pack = read_pack(source, at);
    union { MaskBits bits; uchar values[PACK_LENGTH]; } result;
    const int first = at * PACK_LENGTH, frame = frame_size < count ? first / frame_size : 0;
    if (levels && first + PACK_LENGTH > (frame + 1) * frame_size) {
#pragma unroll
        for (int k = 0; k < PACK_LENGTH; k++)
            result.values[k] = pack.values[k] > levels[min(first + k, count - 1) / frame_size];
    } else {
        if (levels) level = levels[frame];
#pragma unroll
        for (int k = 0; k < PACK_LENGTH; k++) result.values[k] = all | (pack.values[k] > level);
    }
    mask[at] = result.bits;
}
